// The library's entry points: `serve`, and the transport that it connects to an official SDK's server.
import { systemClock } from '../platform/clock.js';
import type { ServeOptions, TunnelState } from './options.js';
import type { Ending } from './reconnect.js';
import type { Message } from './served-calls.js';
import { ServerAdapter } from './server-adapter.js';
import { readTarget, type Target } from './target.js';
import { reportStates, runTunnel, TUNNEL_PATH } from './tunnel.js';

/** A server transport for either official SDK. It stays open across reconnects, and closes only for good. */
export class HubTransport {
  // biome-ignore lint/suspicious/noExplicitAny: each SDK has its own type for a message, and we depend on neither
  onmessage?: (message: any) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  /** Resolves when the tunnel is stopped or replaced, and rejects with a FatalError. */
  readonly closed: Promise<Ending>;
  readonly #options: ServeOptions;
  readonly #target: Target;
  readonly #adapter: ServerAdapter;
  readonly #stopper = new AbortController();
  #settle: (outcome: Promise<Ending>) => void = () => {};
  #isStarted = false;

  /** Throws an OptionsError. */
  constructor(options: ServeOptions = {}) {
    this.#options = options;
    this.#target = readTarget(options, TUNNEL_PATH);
    this.#adapter = new ServerAdapter(
      (message) => this.#guard(() => this.onmessage?.({ jsonrpc: '2.0', ...message })),
      options.clock ?? systemClock,
    );
    this.closed = new Promise((resolve) => {
      this.#settle = resolve;
    });
    // Whoever uses `onerror` instead need not await this too.
    this.closed.catch(() => {});
  }

  /** Resolves once the service is online for the first time, or has been stopped before that. */
  async start(): Promise<void> {
    if (this.#isStarted) throw new Error('this HubTransport has been used; make a new one.');
    this.#isStarted = true;
    await new Promise((resolve, reject) => {
      this.#settle(this.#run(() => resolve(undefined)));
      this.closed.then(resolve, reject);
    });
  }

  /** Nothing is queued: while the tunnel is down, a message is dropped. */
  async send(message: object, options?: { readonly relatedRequestId?: unknown }): Promise<void> {
    this.#adapter.fromServer(message as Message, options?.relatedRequestId);
  }

  async close(): Promise<void> {
    this.#stopper.abort();
    if (!this.#isStarted) await this.start();
    await this.closed.catch(() => {});
  }

  async #run(onOnline: () => void): Promise<Ending> {
    const { signal, onState = reportStates(this.#target.url, writeToStderr) } = this.#options;
    const stop = (): void => this.#stopper.abort();
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    try {
      return await runTunnel({
        ...this.#options,
        target: this.#target,
        signal: this.#stopper.signal,
        onOnline: (socket) => this.#adapter.attach(socket),
        onState: (change: TunnelState) => {
          this.#guard(() => onState(change));
          if (change.state === 'online') onOnline();
          if (change.state === 'failed') this.onerror?.(change.error);
        },
      });
    } finally {
      signal?.removeEventListener('abort', stop);
      this.onclose?.();
    }
  }

  /** A callback that throws must not take the connection with it. */
  #guard(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.onerror?.(error instanceof Error ? error : new Error(String(error)));
    }
  }
}

function writeToStderr(line: string): void {
  console.error(`gatehouse: ${line}`);
}

/** The `McpServer` or the low-level `Server` of either official SDK. */
export interface McpServer {
  connect(transport: HubTransport): Promise<void>;
}

/** Publishes a server through a gateway, until it is stopped or replaced. Rejects with a FatalError. */
export async function serve(server: McpServer, options: ServeOptions = {}): Promise<Ending> {
  const transport = new HubTransport(options);
  try {
    await server.connect(transport);
    return await transport.closed;
  } finally {
    await transport.close();
  }
}
