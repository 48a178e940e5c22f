// The run mode of `gatehouse serve`: a gateway with a public address, pages and every feature.
import type { Services } from '../auth/services.js';
import type { Config } from '../config/config.js';
import { dropNoServerWarning } from '../config/servers/list.js';
import { createEndpoint } from '../endpoint/endpoint.js';
import type { Metrics } from '../features/metrics/feature.js';
import { createConnectRoute } from '../features/tunnel/connect-route.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import { formatAddress, type Listener, type Router, startListener } from '../http/listener.js';
import type { Clock } from '../platform/clock.js';
import type { Fetch } from '../platform/guarded-fetch.js';
import { createNotifier } from '../platform/notifier.js';
import type { Output } from '../platform/output.js';
import { plural } from '../platform/text.js';
import { explainStorageFault, holdDataFolder } from '../store/data-folder.js';
import { describeOutage } from '../store/outage.js';
import { announceServers, announceStart } from './announcements.js';
import { startCallPath } from './call-path.js';
import { openServices } from './open-services.js';
import { reloadOnSave } from './reload.js';
import { createRouter } from './router.js';
import { startServers } from './servers/servers.js';
import { recordSetup } from './setup-record.js';
import { shutDown } from './shutdown.js';

export interface StartOptions {
  readonly config: Config;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly clock: Clock;
  readonly output: Output;
  readonly acceptNewSecret?: boolean;
  /** Replaces the guarded fetch of client ID metadata documents. */
  readonly fetchClientDocument?: Fetch;
  /**
   * Makes it a private gateway, which serves MCP to this one grant on a free loopback port. It neither holds
   * the data folder nor changes what `serve` has recorded there, but it shares the pins.
   */
  readonly onlyGrantID?: string;
}

export interface RunningGateway {
  readonly port: number;
  /** Finishes the calls in flight, then stops every upstream. */
  stop(): Promise<void>;
}

/** Puts the parts together. What was started is stopped in reverse order, also if a later step fails. */
export async function startGateway(options: StartOptions): Promise<RunningGateway> {
  const { config, clock, output } = options;
  const stops: (() => unknown)[] = [];
  async function stop(): Promise<void> {
    for (const step of stops.splice(0).reverse()) await step();
  }

  try {
    const isPrivate = options.onlyGrantID !== undefined;
    if (!isPrivate && !config.databaseUrl) stops.push(holdDataFolder(config.dataDir).release);
    const listener = await (isPrivate
      ? startListener({ ...config, host: '127.0.0.1', port: 0 }, clock, { ...output, log() {} })
      : startListener(config, clock, output));
    stops.push(listener.close, listener.abort);
    await serve(options, listener, stops);
    return { port: listener.port, stop };
  } catch (error) {
    await stop();
    throw describeOutage(error) ? explainStorageFault(error, config.dataDir) : error;
  }
}

async function serve(options: StartOptions, listener: Listener, stops: (() => unknown)[]): Promise<void> {
  const { config, env, clock, output } = options;
  const services = await openServices(options, listener.port, stops);
  const { store } = services;
  const listening = `http://${formatAddress(config.host, listener.port)}`;
  const isPrivate = options.onlyGrantID !== undefined;
  const metrics = isPrivate ? undefined : await startMetricsIfOn(config, services);
  if (metrics) stops.push(metrics.stop);
  const notices = isPrivate ? [] : await recordSetup(services, listening);
  const notify = createNotifier(config, clock, output);
  const ownPorts = [listener.port, ...(metrics ? [Number(new URL(metrics.url).port)] : [])];
  const running = await startServers({ config, env, services, notify, ownPorts }, stops);
  const { catalog, roster, webhooks, sharing } = running;
  const { gateway, stop: stopGateway } = startCallPath(
    config,
    services,
    catalog,
    notify,
    sharing?.carrier,
    metrics?.countCalls,
  );
  stops.push(stopGateway);
  metrics?.watchServers(catalog);
  const edge = createEndpoint(services, metrics?.countOpenCalls(gateway) ?? gateway);
  const stopReloading = config.commandLine ? undefined : reloadOnSave({ config, roster, services });

  let isStopping = false;
  stops.push(() => {
    isStopping = true;
    return shutDown({ services, listener, edge, running, stopReloading });
  });

  await catalog.saved();
  const connect = createConnectRoute({
    store,
    clock,
    output,
    maxMessageBytes: config.limits.upstreamMessageBytes,
    isShared: sharing !== undefined,
    findBerth: roster.findBerth.bind(roster),
  });
  const router = createRouter(
    config,
    services,
    edge,
    catalog,
    { '/connect': connect },
    () => webhooks.find(),
    listener.connections,
  );
  listener.route(
    isPrivate ? onlyMCP(router) : (metrics?.countRequests(router) ?? router),
    () => !store.findOutage() && gateway.canCall(),
    () => describeOffline(catalog),
  );
  const announced = catalog.sections.length > 0 ? dropNoServerWarning(config) : config;
  if (!isPrivate) announceStart(announced, services.site, listening, notices, output);
  if (metrics) output.say(`gatehouse: metrics at ${metrics.url}`);
  void catalog.settled
    .then(catalog.saved.bind(catalog))
    .then(() => isStopping || announceServers(config, catalog, output));
}

/** While they are off, prom-client is not even loaded. */
async function startMetricsIfOn(config: Config, services: Services): Promise<Metrics | undefined> {
  const { metricsPort } = config;
  if (metricsPort === undefined) return undefined;
  const { startMetrics } = await import('../features/metrics/feature.js');
  return startMetrics({ ...config, metricsPort }, services);
}

/** For `/readyz`, which anyone can read, so it names none. */
function describeOffline({ sections }: Catalog): string {
  const offline = sections.filter(({ server }) =>
    'upstream' in server ? server.upstream.status().state === 'offline' : server.kind === 'broken',
  );
  return offline.length > 0 ? `${offline.length} of ${plural(sections.length, 'server')} offline\n` : '';
}

function onlyMCP(router: Router): Router {
  return (request, response, path, labels) =>
    path === '/mcp' ? router(request, response, path, labels) : void response.writeHead(404).end();
}
