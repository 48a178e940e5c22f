// The tunnel feature serves MCP servers that dial in to the gateway, because it cannot reach them.

import type { TunnelServerConfig } from '../../config/config.js';
import { serveUpgrade } from '../../http/upgrades.js';
import type { Upstream, UpstreamContext } from '../../upstreams/upstream.js';
import type { Feature, FeatureContext } from '../feature.js';
import { createConnectRoute } from './connect-route.js';
import { createTunnelPages } from './pages/index.js';
import { TunnelRegistry } from './registry.js';
import { TunnelUpstream } from './tunnel-upstream.js';

/** Decides which process has a service's socket, when the service may dial several. */
export interface TunnelPlacement {
  startUpstream(config: TunnelServerConfig, context: UpstreamContext): Upstream;
  /** Numbers a new connection, so that the newest one wins. A lone gateway needs no number to tell. */
  numberConnection(name: string): Promise<number | undefined>;
}

export const LOCAL_TUNNELS: TunnelPlacement = {
  startUpstream: (config, context) => new TunnelUpstream(config, context),
  numberConnection: async () => undefined,
};

export function startTunnels({ config, services }: FeatureContext, placement: TunnelPlacement): Feature {
  const registry = new TunnelRegistry(config, services);
  const connect = createConnectRoute(services, registry, placement.numberConnection);
  return {
    upstreamKinds: { tunnel: placement.startUpstream },
    pages: createTunnelPages(),
    attach: (servers) => registry.attach(servers),
    selectServers: (entries) => registry.addTo(entries),
    routes: { '/connect': (request, response, hint) => serveUpgrade(connect, request, response, hint) },
    detach: () => registry.detach(),
  };
}
