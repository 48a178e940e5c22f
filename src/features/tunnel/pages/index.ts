// The tunnel hands its pages to web/ here, and says how the Servers pages show a server that dials in.

import type { ServerCatalog } from '../../../gateway/catalog/server-catalog.js';
import type { FeaturePages } from '../../../web/app.js';
import type { FeatureServer } from '../../../web/page-parts.js';
import { Problem } from '../../../web/problem.js';
import { entryOf } from '../../../web/shown-servers.js';
import { addTunnelsRoutes } from './routes.js';
import { linkToTunnel } from './shown-tunnels.js';

export function createTunnelPages(): FeaturePages {
  return { addRoutes: addTunnelsRoutes, describeServer };
}

function describeServer(server: ServerCatalog): FeatureServer | undefined {
  if (!isTunnelled(server)) return undefined;
  const href = linkToTunnel(server.name);
  return {
    label: 'Tunnel',
    button: { href, label: 'Manage its token' },
    note: 'It connects through a tunnel, so you start and stop it on its own machine.',
    refuseRestart: () =>
      new Problem(409, 'That server connects through a tunnel', 'Restart it on the machine where it runs.', {
        href,
        label: 'See its tunnel',
      }),
  };
}

function isTunnelled(serverCatalog: ServerCatalog): boolean {
  const entry = entryOf(serverCatalog);
  return 'cause' in entry ? entry.isTunnel === true : entry.kind === 'tunnel';
}
