// The tunnel feature serves MCP servers that dial in to the gateway, because it cannot reach them.

import { serveUpgrade } from '../../http/upgrades.js';
import type { Feature, FeatureContext, UpstreamKinds } from '../feature.js';
import { createConnectRoute } from './connect-route.js';
import { createTunnelPages } from './pages/index.js';
import { TunnelRegistry } from './registry.js';
import { TunnelUpstream } from './tunnel-upstream.js';

export const TUNNEL_KIND: UpstreamKinds = {
  tunnel: (config, context) => new TunnelUpstream(config, context),
};

export function startTunnels({ config, services }: FeatureContext): Feature {
  const { store, replicas, clock, output } = services;
  const registry = new TunnelRegistry(config, services);
  const connect = createConnectRoute({
    store,
    clock,
    output,
    maxMessageBytes: config.limits.upstreamMessageBytes,
    isShared: replicas !== undefined,
    findSlot: (name, createdAt) => registry.findSlot(name, createdAt),
  });
  return {
    upstreamKinds: TUNNEL_KIND,
    pages: createTunnelPages(),
    attach: (servers) => registry.attach(servers),
    selectServers: (entries) => registry.addTo(entries),
    routes: { '/connect': (request, response, hint) => serveUpgrade(connect, request, response, hint) },
    detach: () => registry.detach(),
  };
}
