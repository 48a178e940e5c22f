import type { AuthContext } from '../auth/context.js';
import type { Config } from '../config/config.js';
import { dropNoServerWarning } from '../config/read-servers.js';
import { Catalog, type CatalogOptions } from '../gateway/catalog.js';
import { PinBook } from '../gateway/pins/pin-book.js';
import { listUpstreamRecords, saveUpstreamRecords } from '../gateway/upstream-records.js';
import { createEdge } from '../http/create-edge.js';
import { createRouter } from '../http/create-router.js';
import { formatAddress, type Listener, listenOn, type Router } from '../http/listen-on.js';
import type { Metrics } from '../metrics/start-metrics.js';
import { type Clock, within } from '../platform/clock.js';
import type { Fetch } from '../platform/guarded-fetch.js';
import { createNotifier } from '../platform/notifier.js';
import type { Output } from '../platform/output.js';
import { explainStorageFault, holdDataFolder } from '../store/data-folder.js';
import { describeOutage } from '../store/outage.js';
import { createConnectRoute } from '../tunnel/connect-route.js';
import { createAlerts } from './alerts.js';
import { announceServers, announceStart } from './announce.js';
import { Fleet } from './fleet.js';
import { recordSetup } from './record-setup.js';
import { reloadOnSave } from './reload.js';
import { Roster } from './roster.js';
import { startAuth } from './start-auth.js';
import { startGateway } from './start-gateway.js';
import { startUpstream } from './start-upstream.js';
import { WebhookSwitch } from './webhook-switch.js';

export interface ServerOptions {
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

const DRAIN_MS = 30_000;
/** A private gateway stops when its one client has gone, or has nothing in flight. */
const PRIVATE_DRAIN_MS = 500;
const LAST_ANSWERS_MS = 2000;

/** Puts the parts together. What was started is stopped in reverse order, also if a later step fails. */
export async function startServer(options: ServerOptions): Promise<RunningGateway> {
  const { config, clock, output } = options;
  const stops: (() => unknown)[] = [];
  async function stop(): Promise<void> {
    for (const step of stops.splice(0).reverse()) await step();
  }

  try {
    const isPrivate = options.onlyGrantID !== undefined;
    if (!isPrivate && !config.databaseUrl) stops.push(holdDataFolder(config.dataDir).release);
    const listener = await (isPrivate
      ? listenOn({ ...config, host: '127.0.0.1', port: 0 }, clock, { ...output, log() {} })
      : listenOn(config, clock, output));
    stops.push(listener.close, listener.abort);
    await serve(options, listener, stops);
    return { port: listener.port, stop };
  } catch (error) {
    await stop();
    throw describeOutage(error) ? explainStorageFault(error, config.dataDir) : error;
  }
}

async function serve(options: ServerOptions, listener: Listener, stops: (() => unknown)[]): Promise<void> {
  const { config, env, clock, output } = options;
  const auth = await startAuth(options, listener.port, stops);
  const { store, setup, replicas } = auth;
  const listening = `http://${formatAddress(config.host, listener.port)}`;
  const isPrivate = options.onlyGrantID !== undefined;
  const metrics = isPrivate ? undefined : await startMetricsIfOn(config, auth);
  if (metrics) stops.push(metrics.stop);
  const notices = isPrivate ? [] : await recordSetup(auth, listening);
  const records = await listUpstreamRecords(store.db, setup.commandLine);
  const notify = createNotifier(config, clock, output);
  // A private gateway has no dashboard for an alert to link to.
  const alerts = createAlerts({
    notify: isPrivate ? () => {} : notify,
    origin: auth.site.origin,
    replicas: auth.replicas,
    store,
    clock,
  });
  const { onHeld, onProblem, onSignInNeeded } = alerts;
  const pins = await PinBook.open({ store, commandLine: setup.commandLine, clock, output, onHeld });
  stops.push(() => pins.close());

  const { upstreamMessageBytes: maxMessageBytes, childrenPerServer: maxChildren } = config.limits;
  const webhooks = new WebhookSwitch({
    auth,
    ownPorts: [listener.port, ...(metrics ? [Number(new URL(metrics.url).port)] : [])],
  });
  stops.push(() => webhooks.stop());
  const fleet: Fleet = new Fleet((entry) =>
    entry.kind === 'webhooks'
      ? webhooks.startUpstream()
      : startUpstream(
          entry,
          { clock, output, env, maxMessageBytes, maxChildren },
          { ...auth, onSignInNeeded },
          sharing,
        ),
  );
  const sharing =
    replicas &&
    (await (
      await import('./start-sharing.js')
    ).startSharing(replicas, auth, pins, (name) => fleet.find(name)));
  if (sharing) stops.push(sharing.stop);
  const roster = new Roster({
    config,
    fleet,
    prepare: (entries) => webhooks.follow(entries),
    store,
    clock,
    output,
  });
  stops.push(() => roster.stop());
  const save: CatalogOptions['save'] = async (changes) => {
    if (sharing) await sharing.records.save(changes);
    else if (!isPrivate) await saveUpstreamRecords(store.db, setup.commandLine, changes);
  };
  const catalog = await roster.start(
    () => new Catalog({ servers: fleet.servers, records, pins, onProblem, save, clock, output }),
  );
  if (config.notify) stops.push(alerts.watch(catalog));
  const { gateway, stop: stopGateway } = startGateway(
    config,
    metrics ? { ...auth, store: metrics.countCalls(store) } : auth,
    catalog,
    notify,
    sharing?.carrier,
  );
  stops.push(stopGateway);
  metrics?.watchServers(catalog);
  const edge = createEdge(auth, metrics?.countOpenCalls(gateway) ?? gateway);
  const stopReloading = config.commandLine
    ? undefined
    : reloadOnSave({ config, roster, db: store.db, clock, output });

  let isStopping = false;
  stops.push(async () => {
    isStopping = true;
    sharing?.records.stop();
    // Still listening, because a call in flight may need its client's answer or cancellation.
    listener.reportNotReady();
    // Another replica passes those on, and a closed port is what makes any balancer turn to it.
    if (replicas?.list().length) void listener.close();
    await Promise.all([
      stopReloading?.(),
      webhooks.find()?.endWaits(),
      within(clock, isPrivate ? PRIVATE_DRAIN_MS : DRAIN_MS, edge.drain().then(sharing?.drain)),
    ]);
    listener.refuse();
    const closed = listener.close();
    await roster.stop();
    await webhooks.stop();
    await fleet.close();
    await catalog.close();
    await within(clock, LAST_ANSWERS_MS, closed);
  });

  await catalog.saved();
  const findBerth = roster.findBerth.bind(roster);
  const router = createRouter(
    config,
    auth,
    edge,
    catalog,
    {
      '/connect': createConnectRoute({
        store,
        clock,
        output,
        maxMessageBytes,
        isShared: !!sharing,
        findBerth,
      }),
    },
    () => webhooks.find(),
  );
  listener.route(isPrivate ? onlyMCP(router) : (metrics?.countRequests(router) ?? router));
  const announced = catalog.sections.length > 0 ? dropNoServerWarning(config) : config;
  if (!isPrivate) announceStart(announced, auth.site, listening, notices, output);
  if (metrics) output.say(`gatehouse: metrics at ${metrics.url}`);
  void catalog.settled
    .then(catalog.saved.bind(catalog))
    .then(() => isStopping || announceServers(config, catalog, output));
}

/** While they are off, prom-client is not even loaded. */
async function startMetricsIfOn(config: Config, auth: AuthContext): Promise<Metrics | undefined> {
  const { metricsPort } = config;
  if (metricsPort === undefined) return undefined;
  const { startMetrics } = await import('../metrics/start-metrics.js');
  return startMetrics({ ...config, metricsPort }, auth);
}

function onlyMCP(router: Router): Router {
  return (request, response, path, labels) =>
    path === '/mcp' ? router(request, response, path, labels) : void response.writeHead(404).end();
}
