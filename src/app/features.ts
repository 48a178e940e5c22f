// The features of each run mode. A feature's entry point is small, and loads the rest of it only when that is needed.

import { answerCommands } from '../admin/servers/remote-control.js';
import { startAccounts } from '../features/accounts/feature.js';
import type { Feature, FeatureContext } from '../features/feature.js';
import { startHTTPS } from '../features/https/feature.js';
import { startMetrics } from '../features/metrics/feature.js';
import { startSSO } from '../features/sso/feature.js';
import { startTraces } from '../features/traces/feature.js';
import { startTunnels } from '../features/tunnel/feature.js';
import { leaveOutWebhooks, startWebhooks } from '../features/webhooks/feature.js';
import type { Deployment } from './deployment.js';
import type { Foundation, Stops } from './life-cycle.js';

type StartFeature = (context: FeatureContext, deployment: Deployment) => Feature | Promise<Feature>;

const tunnels: StartFeature = (context, deployment) => startTunnels(context, deployment.tunnels);
const webhooks: StartFeature = (context, deployment) =>
  startWebhooks(context, deployment.loadForwarderHosting);
const remoteControl: StartFeature = ({ services, onStop }) => ({
  attach: async (servers) => onStop(answerCommands(services, (name) => servers.findUpstream(name))),
});

/** They start in this order. The tunnel comes before webhooks, because a tunnel can take the inbox's name. */
export const SERVE_FEATURES: readonly StartFeature[] = [
  startHTTPS,
  startSSO,
  startMetrics,
  startTraces,
  tunnels,
  webhooks,
  startAccounts,
  remoteControl,
];

/** A private gateway has no public address. It lists the tunnels as offline, and leaves the inbox out. */
export const PRIVATE_FEATURES: readonly StartFeature[] = [startTraces, tunnels, leaveOutWebhooks];

export async function startFeatures(
  list: readonly StartFeature[],
  { config, listener, services, deployment }: Omit<Foundation, 'features'>,
  stops: Stops,
): Promise<Feature[]> {
  const features: Feature[] = [];
  const context: FeatureContext = {
    config,
    services,
    listener,
    listOwnPorts: () => [listener.port, ...features.flatMap(({ ports }) => ports ?? [])],
    onStop: (step) => stops.push(step),
  };
  for (const start of list) features.push(await start(context, deployment));
  return features;
}
