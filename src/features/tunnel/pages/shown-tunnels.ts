// This module gives the pages each tunnel together with the state of its server.
import type { FormState } from '../../../web/components/stale-form.js';
import type { PageContext } from '../../../web/context.js';
import { entryOf } from '../../../web/shown-servers.js';
import {
  type DescribedTunnel,
  describeTunnels,
  NOT_SERVED,
  type TunnelStatus,
  toTunnelStatus,
} from '../descriptions.js';

export const TUNNELS_PATH = '/dashboard/tunnels';

export type ShownTunnel = DescribedTunnel & TunnelStatus;

/** The tunnels are sorted by name. */
export async function listShownTunnels({ services, catalog }: PageContext): Promise<ShownTunnel[]> {
  const tunnels = await describeTunnels(services);
  return tunnels.map((tunnel) => {
    if (services.setup.commandLine !== '')
      return { ...tunnel, ...toTunnelStatus(tunnel, undefined, NOT_SERVED) };
    const serverCatalog = catalog.findServer(tunnel.name);
    const summary = serverCatalog?.summarize();
    const server = summary && { ...summary, toolCount: summary.tools.length };
    return { ...tunnel, ...toTunnelStatus(tunnel, serverCatalog && entryOf(serverCatalog), server) };
  });
}

/** A rotation changes this, and so does a new tunnel of the same name. */
export function toTunnelState({ createdAt, tokenIssuedAt }: DescribedTunnel): FormState {
  return { Token: `${createdAt} ${tokenIssuedAt}` };
}

export function linkToTunnel(name: string): string {
  return `${TUNNELS_PATH}/${encodeURIComponent(name)}`;
}
