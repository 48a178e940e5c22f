// A Node.js server under a list of hosts loads this first. It sends `fetch` and the `http` and `https` modules
// through the proxy. Node's own NODE_USE_ENV_PROXY is missing from version 20, and slows every start.
import { Agent as HTTPAgent } from 'node:http';
import { Agent as HTTPSAgent } from 'node:https';
import type { Socket } from 'node:net';
import { formatDestination } from '../../../../platform/host-patterns.js';
import { openTunnel } from '../../../../platform/proxy.js';

interface ConnectOptions {
  readonly host: string;
  readonly port: number;
  readonly socketPath?: string;
  readonly socket?: Socket;
}

/** Node's types leave this documented method out. */
interface Connector {
  createConnection(
    options: ConnectOptions,
    done: (error: unknown, socket?: Socket) => void,
  ): Socket | undefined;
}

/** Every copy of undici, Node's own included, looks under one of these for the dispatcher to use. */
const DISPATCHER_KEYS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));

const { HTTPS_PROXY, NO_PROXY = '' } = process.env;
if (HTTPS_PROXY) {
  for (const key of DISPATCHER_KEYS)
    Reflect.defineProperty(globalThis, key, { configurable: true, get: loadDispatcher });
  proxyAgent(HTTPAgent, new URL(HTTPS_PROXY));
  proxyAgent(HTTPSAgent, new URL(HTTPS_PROXY));
}

/** undici is large, so the build puts it beside this file, to be loaded when the dispatcher is first needed. */
function loadDispatcher(): unknown {
  for (const key of DISPATCHER_KEYS) Reflect.deleteProperty(globalThis, key);
  const undici: typeof import('undici') = require('./undici.cjs');
  undici.setGlobalDispatcher(new undici.EnvHttpProxyAgent());
  return undici.getGlobalDispatcher();
}

function proxyAgent(agent: typeof HTTPAgent, proxy: URL): void {
  const prototype = agent.prototype as unknown as Connector;
  const { createConnection } = prototype;
  prototype.createConnection = function (options, done) {
    const destination = formatDestination(options);
    if (options.socketPath || destination === proxy.host || NO_PROXY.split(',').includes(options.host))
      return createConnection.call(this, options, done);
    openTunnel(proxy, destination)
      .then((socket) =>
        agent === HTTPAgent ? socket : createConnection.call(this, { ...options, socket }, done),
      )
      .then((socket) => done(null, socket), done);
    return undefined;
  };
}
