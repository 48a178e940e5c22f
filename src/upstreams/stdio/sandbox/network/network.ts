// Starts a sandboxed process whose only way out is a proxy of its own, which runs inside the gateway.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, Server } from 'node:net';
import { dirname } from 'node:path';
import type { StdioServerConfig } from '../../../../config/config.js';
import type { Environment } from '../../../../config/paths.js';
import type { Cancellation } from '../../../../mcp/cancellation.js';
import { resolveBySystem } from '../../../../platform/address-guard.js';
import type { Clock } from '../../../../platform/clock.js';
import { type Destination, formatDestination } from '../../../../platform/host-patterns.js';
import { messageOf } from '../../../../platform/operator-error.js';
import { toBasicAuthorization } from '../../../../platform/proxy.js';
import { createRateCounter } from '../../../../platform/rate-counter.js';
import type { ServerLog } from '../../../mcp/server-log.js';
import { SANDBOX_PRELOAD_PATH } from '../../../sandbox-preload-path.js';
import type { SandboxBackend, SandboxPlan, ServerProcess } from '../plan.js';
import { findProgramPaths } from '../programs.js';
import { findHostList, type HostRefusal, type HostRules } from './host-check.js';
import { serveProxy } from './proxy-server.js';

/** What the store knows of servers' hosts. */
export interface HostRecords {
  isAllowed(server: string, destination: Destination): Promise<boolean>;
  recordRefusal(server: string, refusal: HostRefusal): Promise<void>;
  /** Tells of each host that is no longer allowed. Returns the way to stop. */
  onRemoved(listener: (removed: { server: string; destination: string }) => void): () => void;
}

/** One attempt to start a server in a strict sandbox. */
export interface StrictStart {
  readonly server: StdioServerConfig;
  readonly backend: SandboxBackend;
  /** The gateway's own environment. */
  readonly env: Environment;
  /** `gatehouse connect` has no store, and goes by the list alone. */
  readonly hosts: HostRecords | undefined;
  readonly clock: Clock;
  readonly log: ServerLog;
  readonly cancellation: Cancellation;
}

/** The loopback interface is the sandbox's own, so every server can have the same port. */
const INNER_PORT = 3128;

/**
 * A socket stays in the network namespace where it was made. So before the server starts, a short-lived process
 * inside listens and hands its socket to the gateway. Nothing else can reach it, and no relay has to keep running.
 */
const HAND_OVER = `const server = require('net').createServer();
server.listen(${INNER_PORT}, '127.0.0.1', () => process.send('', server, () => process.exit()));`;
const HAND_OVER_THEN_RUN = `/usr/bin/env -i NODE_CHANNEL_FD=3 "$1" -e "$2" </dev/null || exit
shift 2; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE; exec "$@" 3>&-`;

/** At most this many refusals a minute are reported for one host, and for one process. */
const [REPORTS_PER_HOST, REPORTS] = [3, 60];

/** Returns the function that starts the process. */
export async function prepareProxy(
  plan: SandboxPlan,
  start: StrictStart,
  registries: HostRules['registries'] = [],
): Promise<() => ServerProcess> {
  const { backend } = start;
  if (backend.sharesLoopback) {
    const listener = createServer().listen(0, '127.0.0.1');
    await once(listener, 'listening');
    start.cancellation.onCancel(() => listener.close());
    const proxyPort = (listener.address() as AddressInfo).port;
    const url = new URL(`http://sandbox:${randomUUID()}@127.0.0.1:${proxyPort}`);
    return () => {
      const started = backend.spawn({ ...pointAtProxy(plan, url, start), proxyPort });
      started.child.once('close', serve(listener, start, registries, toBasicAuthorization(url)));
      return started;
    };
  }
  const proxied = pointAtProxy(plan, new URL(`http://127.0.0.1:${INNER_PORT}`), start);
  return () => {
    const started = backend.spawn({
      ...proxied,
      command: '/bin/sh',
      args: ['-c', HAND_OVER_THEN_RUN, 'sandbox', process.execPath, HAND_OVER, plan.command, ...plan.args],
      read: [...proxied.read, ...findProgramPaths(process.execPath, plan)],
      hasIPC: true,
    });
    started.child.once('message', (_message, listener) => {
      if (listener instanceof Server) started.child.once('close', serve(listener, start, registries));
    });
    return started;
  };
}

function pointAtProxy(plan: SandboxPlan, url: URL, { server }: StrictStart): SandboxPlan {
  const proxy = url.href.slice(0, -1);
  // The gateway's NO_PROXY names hosts outside. An entry's own may name the sandbox's loopback.
  const exempt = server.env.NO_PROXY ?? server.env.no_proxy ?? '';
  const env = {
    ...Object.fromEntries(
      Object.entries(plan.env).filter(([name]) => !/^(https?|all|no)_proxy$/i.test(name)),
    ),
    ...{ HTTPS_PROXY: proxy, https_proxy: proxy, HTTP_PROXY: proxy, http_proxy: proxy },
    ...{ NO_PROXY: exempt, no_proxy: exempt },
    NODE_OPTIONS: `--require ${JSON.stringify(SANDBOX_PRELOAD_PATH)} ${plan.env.NODE_OPTIONS ?? ''}`,
  };
  return { ...plan, env, read: [...plan.read, dirname(SANDBOX_PRELOAD_PATH)] };
}

/** Returns the way to stop. */
function serve(
  listener: Server,
  { server, env, hosts, clock, log }: StrictStart,
  registries: HostRules['registries'],
  authorization?: string,
): () => void {
  const list = findHostList(server);
  const count = createRateCounter(clock, 1000);
  const proxy = serveProxy(listener, {
    env,
    authorization,
    rules: {
      ...(list ?? { listed: [], denied: [] }),
      registries,
      isAllowed: async (destination) => Boolean(list && (await hosts?.isAllowed(server.name, destination))),
      resolve: resolveBySystem,
    },
    onFailed: (problem) => log.warn(log.mask(problem)),
    onRefused(refusal) {
      const name = formatDestination(refusal.destination);
      if (count(name, REPORTS_PER_HOST) > 0 || count('', REPORTS) > 0) return;
      const place = refusal.privateAddress ? `, on the private address ${refusal.privateAddress}` : '';
      log.warn(`was kept from ${log.mask(name)}${place}, which its "sandbox" does not allow`);
      hosts
        ?.recordRefusal(server.name, refusal)
        .catch((error) => log.warn(`had a refused host that could not be recorded: ${messageOf(error)}`));
    },
  });
  const unsubscribe = hosts?.onRemoved((removed) => {
    if (removed.server === server.name) proxy.disconnect(removed.destination);
  });
  return () => {
    unsubscribe?.();
    proxy.close();
  };
}
