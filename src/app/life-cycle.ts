// What both run modes start with, and how a gateway undoes its start.

import type { Services } from '../auth/services.js';
import type { Config } from '../config/config.js';
import type { Environment } from '../config/paths.js';
import type { Feature } from '../features/feature.js';
import type { Listener } from '../http/listener.js';
import type { Clock } from '../platform/clock.js';
import type { Fetch } from '../platform/guarded-fetch.js';
import type { Output } from '../platform/output.js';
import { explainStorageFault } from '../store/data-folder.js';
import { describeOutage } from '../store/outage.js';
import type { Availability } from '../upstreams/stdio/sandbox/probe.js';
import type { Deployment } from './deployment.js';
import type { SecretResolver } from './secrets/secret-resolver.js';

export interface StartOptions {
  readonly config: Config;
  readonly env: Environment;
  readonly clock: Clock;
  readonly output: Output;
  /** Replaces the guarded fetch of client ID metadata documents. */
  readonly fetchClientDocument?: Fetch;
  /** Without it, the probe runs when the first server needs it. */
  readonly sandboxProbe?: Promise<Availability> | undefined;
}

export interface RunningGateway {
  readonly port: number;
  /** Finishes the calls in flight, then stops every upstream. */
  stop(): Promise<void>;
}

/** Each part that starts adds the step that stops it. The steps run in reverse order. */
export type Stops = (() => unknown)[];

/** What a run mode has opened before it starts any server. */
export interface Foundation extends Pick<StartOptions, 'config' | 'env' | 'sandboxProbe'> {
  readonly listener: Listener;
  readonly services: Services;
  readonly deployment: Deployment;
  readonly features: readonly Feature[];
  readonly secrets: SecretResolver;
}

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
