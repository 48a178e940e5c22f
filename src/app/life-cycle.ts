// How a gateway starts and stops, in either run mode.

import type { Services } from '../auth/services.js';
import type { Config } from '../config/config.js';
import type { MCPEndpoint } from '../endpoint/context.js';
import type { Feature } from '../features/feature.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { Listener, Router } from '../http/listener.js';
import type { Clock } from '../platform/clock.js';
import { within } from '../platform/clock.js';
import type { Fetch } from '../platform/guarded-fetch.js';
import type { Output } from '../platform/output.js';
import { plural } from '../platform/text.js';
import { explainStorageFault } from '../store/data-folder.js';
import { describeOutage } from '../store/outage.js';
import type { StartedServers } from './servers/servers.js';

export interface StartOptions {
  readonly config: Config;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly clock: Clock;
  readonly output: Output;
  /** Replaces the guarded fetch of client ID metadata documents. */
  readonly fetchClientDocument?: Fetch;
}

export interface RunningGateway {
  readonly port: number;
  /** Finishes the calls in flight, then stops every upstream. */
  stop(): Promise<void>;
}

/** Each part that starts adds the step that stops it. The steps run in reverse order. */
export type Stops = (() => unknown)[];

const LAST_ANSWERS_MS = 2000;

/** Runs `start`, which returns the port that it listens on. If it fails, whatever it has started is stopped. */
export async function runStart(
  { dataDir }: Config,
  start: (stops: Stops) => Promise<number>,
): Promise<RunningGateway> {
  const stops: Stops = [];
  async function stop(): Promise<void> {
    for (const step of stops.splice(0).reverse()) await step();
  }

  try {
    return { port: await start(stops), stop };
  } catch (error) {
    await stop();
    throw describeOutage(error) ? explainStorageFault(error, dataDir) : error;
  }
}

/** The parts of a gateway that has started. */
export interface Parts {
  readonly config: Config;
  readonly services: Services;
  readonly listener: Listener;
  readonly features: readonly Feature[];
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
function describeOffline({ sections }: Catalog): string {
  const offline = sections.filter(({ server }) =>
    'upstream' in server ? server.upstream.status().state === 'offline' : server.kind === 'broken',
  );
  return offline.length > 0 ? `${offline.length} of ${plural(sections.length, 'server')} offline\n` : '';
}
