// The order in which a running gateway stops, so that the calls in flight can finish.
import type { Services } from '../auth/services.js';
import type { Listener } from '../http/listener.js';
import { within } from '../platform/clock.js';
import type { StartedServers } from './servers/servers.js';

export interface Parts {
  readonly services: Services;
  readonly listener: Listener;
  readonly edge: { drain(): Promise<void> };
  readonly running: StartedServers;
  readonly stopReloading: (() => unknown) | undefined;
}

const DRAIN_MS = 30_000;
/** A private gateway stops when its one client has gone, or has nothing in flight. */
const PRIVATE_DRAIN_MS = 500;
const LAST_ANSWERS_MS = 2000;

/** Finishes the calls in flight, then stops every upstream. */
export async function shutDown({ services, listener, edge, running, stopReloading }: Parts): Promise<void> {
  const { replicas, setup, clock } = services;
  const { sharing, webhooks } = running;
  sharing?.records.stop();
  // Still listening, because a call in flight may need its client's answer or cancellation.
  listener.reportNotReady();
  // Another replica passes those on, and a closed port is what makes any balancer turn to it.
  if (replicas?.list().length) void listener.close();
  const drainMs = setup.onlyGrantID === undefined ? DRAIN_MS : PRIVATE_DRAIN_MS;
  await Promise.all([
    stopReloading?.(),
    webhooks.find()?.endWaits(),
    within(clock, drainMs, edge.drain().then(sharing?.drain)),
  ]);
  listener.refuse();
  const closed = listener.close();
  await running.close();
  await within(clock, LAST_ANSWERS_MS, closed);
}
