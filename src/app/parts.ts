// The parts of a started gateway, and the order in which they begin and stop serving requests.

import type { MCPEndpoint } from '../endpoint/context.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { Router } from '../http/listener.js';
import { within } from '../platform/clock.js';
import { plural } from '../platform/text.js';
import type { Foundation } from './life-cycle.js';
import type { StartedServers } from './servers/servers.js';

const LAST_ANSWERS_MS = 2000;

export interface Parts extends Foundation {
  readonly servers: StartedServers;
  readonly endpoint: MCPEndpoint & { drain(): Promise<void> };
}

/** Lets requests in. Until then the listener answers only its probes. */
export async function acceptRequests(parts: Parts, router: Router): Promise<void> {
  const { services, listener, endpoint, servers } = parts;
  await servers.catalog.saved();
  listener.route(
    router,
    () => !services.store.findOutage() && endpoint.gateway.canCall(),
    () => describeOffline(servers.catalog),
  );
}

/** Gives the calls in flight `drainMs` to finish, then stops every upstream. */
export async function shutDown(parts: Parts, drainMs: number, stopReloading: () => unknown): Promise<void> {
  const { services, listener, features, endpoint, servers } = parts;
  const { presence, clock } = services;
  const { sharing } = servers;
  sharing.beginShutdown();
  // The port stays open, because a call in flight may need its client's answer or cancellation.
  listener.reportNotReady();
  // Another replica can pass those on, and only a closed port makes every balancer turn to it.
  if (presence.list().length > 0) void listener.close();
  await Promise.all([
    stopReloading(),
    ...features.map((feature) => feature.drain?.()),
    within(clock, drainMs, endpoint.drain().then(sharing.drain)),
  ]);
  listener.refuse();
  const closed = listener.close();
  await servers.close();
  await within(clock, LAST_ANSWERS_MS, closed);
}

/** Anyone can read `/readyz`, so this names no server. */
function describeOffline({ servers }: Catalog): string {
  const offline = servers.filter(({ server }) =>
    'upstream' in server ? server.upstream.status().state === 'offline' : server.kind === 'broken',
  );
  return offline.length > 0 ? `${offline.length} of ${plural(servers.length, 'server')} offline\n` : '';
}
