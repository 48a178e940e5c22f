// This module remembers a legacy client's session, and sets it up again on each new gateway.
import { Cancellation } from '../../mcp/cancellation.js';
import type { ClientRequest } from '../../mcp/parse-message.js';
import { FAMILIES } from '../../mcp/protocol.js';
import { readString, toMembers } from '../../mcp/raw-json.js';
import { writeNotification } from '../../mcp/write-message.js';
import type { BridgeContext } from './context.js';
import type { GatewayEndpoint } from './gateway-endpoint.js';
import { keepStreamOpen } from './streams.js';

/** A legacy client sets up its session only once, so each new gateway is told again in its name. */
export class LegacySession {
  readonly #context: BridgeContext;
  #initialize: string | undefined;
  #setLevel: string | undefined;
  readonly #subscribes = new Map<string, string>();
  #stopListening = new Cancellation();

  constructor(context: BridgeContext) {
    this.#context = context;
  }

  /** Whether a request changes the session, so that those after it must wait for its answer. */
  static isSetUpBy({ method }: ClientRequest): boolean {
    return method === 'initialize' || method === 'logging/setLevel';
  }

  /** Takes a request that has succeeded. */
  async record({ method, params }: ClientRequest, line: string): Promise<void> {
    const uri = readString(params.get('uri')) ?? '';
    if (method === 'logging/setLevel') this.#setLevel = line;
    if (method === 'resources/subscribe') this.#subscribes.set(uri, line);
    if (method === 'resources/unsubscribe') this.#subscribes.delete(uri);
    if (method !== 'initialize') return;
    this.#initialize = line;
    this.#setLevel = undefined;
    this.#subscribes.clear();
    await this.#listen();
  }

  async restore(endpoint: GatewayEndpoint): Promise<void> {
    for (const line of [this.#initialize, this.#setLevel]) if (line) await endpoint.post(line);
    // These are not awaited, since one slow server would hold up the calls to all others.
    for (const [uri, line] of this.#subscribes) {
      const update = writeNotification('notifications/resources/updated', toMembers({ uri }));
      void endpoint.post(line).then((wasServed) => wasServed && this.#context.pipe.write(update));
    }
  }

  close(): void {
    this.#stopListening.cancel('the session ended');
  }

  /** Resolves once the stream is open, so that no change that the next request causes is missed. */
  #listen(): Promise<void> {
    const { pipe } = this.#context;
    this.close();
    this.#stopListening = new Cancellation();
    let isFirst = true;
    return new Promise((resolve) => {
      void keepStreamOpen(this.#context, {
        request: undefined,
        stop: this.#stopListening,
        onTried(isOpen) {
          // Anything may have changed while no gateway was watching.
          if (isOpen && !isFirst)
            for (const family of FAMILIES)
              pipe.write(writeNotification(`notifications/${family}/list_changed`));
          isFirst = false;
          resolve();
        },
        onMessage: ({ text, method }) => void (method !== undefined && pipe.write(text)),
      });
    });
  }
}
