// This module finds the running gateway, and starts a private one when there is none.
import { Agent } from 'node:http';
import { findServing } from '../../admin/installation.js';
import type { RunningGateway } from '../../app/life-cycle.js';
import type { SaveRecords } from '../../app/servers/servers.js';
import type { LocalGrant } from '../../auth/local-grants.js';
import type { Config } from '../../config/config.js';
import { type Clock, within } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { isDataFolderHeld } from '../../store/data-folder.js';
import { findLocalReplica } from '../../store/presence.js';
import type { Store } from '../../store/store.js';
import { type Address, GatewayEndpoint } from './gateway-endpoint.js';

interface GatewaysOptions {
  readonly config: Config;
  readonly store: Store;
  readonly grant: LocalGrant;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly clock: Clock;
  readonly output: Output;
  /** Gets the records of a private gateway's servers. */
  readonly saveRecords?: SaveRecords;
}

/** The two gateways that can serve the client: the running `serve`, and a private one in this process. */
export interface Gateways {
  /** `busy` is a `serve` that holds the data folder and does not answer, as while it starts or stops. */
  findServe(): Promise<GatewayEndpoint | 'busy' | 'absent'>;
  /** Starts it, unless it runs. */
  requirePrivate(): Promise<GatewayEndpoint>;
  stopPrivate(): Promise<void>;
  close(): Promise<void>;
}

const PING = '{"jsonrpc":"2.0","id":0,"method":"ping"}';
const PING_MS = 5000;

/** This is shorter than the gateway's timeout, so that it never closes a connection that we are about to use. */
const IDLE_SOCKET_MS = 60_000;

export function createGateways({ config, store, grant, ...options }: GatewaysOptions): Gateways {
  const agent = new Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS });
  let own: RunningGateway | undefined;
  let stopping: Promise<unknown> = Promise.resolve();

  async function startPrivate(): Promise<RunningGateway> {
    if (!config.exists) {
      throw new OperatorError(
        `there is no config at ${config.path}, and no "gatehouse serve" is running for it. ` +
          'A client starts this command in a folder of its own choice, so give --config an absolute path.',
        2,
      );
    }
    const { startPrivateGateway } = await import('../../app/private-gateway.js');
    await stopping;
    return startPrivateGateway({ ...options, config: readLatest(config), grantID: grant.id });
  }

  async function stopPrivate(): Promise<void> {
    stopping = Promise.all([stopping, own?.stop()]);
    own = undefined;
    await stopping;
  }

  return {
    async findServe() {
      const replica = config.databaseUrl ? findLocalReplica(config.dataDir) : undefined;
      if (config.databaseUrl ? !replica : !isDataFolderHeld(config.dataDir)) return 'absent';
      const listening = replica ?? (await findServing(store))?.listening;
      const endpoint = listening && new GatewayEndpoint(toAddress(listening), grant.token, agent);
      return endpoint && (await within(options.clock, PING_MS, endpoint.post(PING))) ? endpoint : 'busy';
    },
    async requirePrivate() {
      own ??= await startPrivate();
      return new GatewayEndpoint({ host: '127.0.0.1', port: own.port }, grant.token, agent);
    },
    stopPrivate,
    close() {
      agent.destroy();
      return stopPrivate();
    },
  };
}

/** The file may have been saved many times while a `serve` did the serving. */
function readLatest(config: Config): Config {
  try {
    return { ...config.reload(), dataDir: config.dataDir };
  } catch {
    return config;
  }
}

/** `URL` would refuse an IPv6 zone. A wildcard address cannot be dialled everywhere, so IPv4 loopback replaces it. */
function toAddress(listening: string): Address {
  const [, host = '', port] = /^http:\/\/\[?(.*?)\]?:(\d+)$/.exec(listening) ?? [];
  return { host: /^[0.:]+$/.test(host) ? '127.0.0.1' : host, port: Number(port) };
}
