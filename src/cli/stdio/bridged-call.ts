// This module relays one request to the gateway, and its answer back to the client.
import type { IncomingMessage } from 'node:http';
import { ERROR } from '../../mcp/protocol.js';
import { isRawObject, type RawJSON } from '../../mcp/raw-json.js';
import { messageOf } from '../../platform/operator-error.js';
import type { BridgeContext } from './context.js';
import type { GatewayEndpoint } from './gateway-endpoint.js';
import { type GatewayMessage, readMessages } from './response-reader.js';

const DROPPED =
  'unavailable: the connection to the gateway dropped before it answered. This call may have run, and was not sent again.';
const OVERSIZED = 'too_large: the answer is over limits.upstreamMessageBytes.';

/** One request, or one batch, from the client's line to its one answer. */
export class BridgedCall {
  readonly ids: readonly RawJSON[];
  readonly #context: BridgeContext;
  readonly #isBatch: boolean;
  #isOver = false;
  #sending: Promise<{ endpoint: GatewayEndpoint; response: IncomingMessage } | undefined> | undefined;

  constructor(context: BridgeContext, ids: readonly RawJSON[], isBatch: boolean) {
    this.#context = context;
    this.ids = ids;
    this.#isBatch = isBatch;
  }

  /** Resolves once a gateway has taken the line, or the call is over. */
  async send(line: string): Promise<void> {
    this.#sending = this.#deliver(line);
    await this.#sending;
  }

  /** Relays what the gateway sends for this call. Resolves to the answer, if the client was given it. */
  async receive(): Promise<GatewayMessage | undefined> {
    const { response } = (await this.#sending) ?? {};
    if (!response) return undefined;
    const { pipe } = this.#context;
    let answer: GatewayMessage | undefined;
    const ending = await readMessages(response, this.#context, (message) => {
      const { text, method, envelope } = message;
      if (method !== undefined) {
        // A cancelled call still withdraws the questions that it has put.
        if (!this.#isOver || method === 'notifications/cancelled') pipe.write(text);
      } else if (response.statusCode !== 200) {
        // The gateway refuses some requests before it has read their id.
        const error = envelope.get('error');
        if (error !== undefined && isRawObject(error)) this.#refuse(error);
      } else if (!this.#isOver) {
        this.#isOver = true;
        answer = message;
        pipe.write(text);
      }
    });
    if (ending === 'oversized') this.fail(OVERSIZED);
    else if (ending === 'dropped') this.fail(DROPPED);
    else if (!this.#isBatch || response.statusCode !== 200)
      this.fail(`unavailable: the gateway ended this call without an answer (HTTP ${response.statusCode}).`);
    return answer;
  }

  /** Takes the client's `notifications/cancelled`. */
  async cancel(line: string): Promise<void> {
    // The rest of a batch is still to be answered.
    if (!this.#isBatch) this.#isOver = true;
    // On a connection of its own, the cancellation could overtake its request.
    const sent = await this.#sending;
    if (sent && !(await sent.endpoint.post(line))) sent.response.destroy();
  }

  fail(message: string): void {
    this.#refuse(JSON.stringify({ code: ERROR.internal, message }));
  }

  async #deliver(
    line: string,
  ): Promise<{ endpoint: GatewayEndpoint; response: IncomingMessage } | undefined> {
    const { link } = this.#context;
    try {
      while (!this.#isOver) {
        const endpoint = await link.require();
        if (this.#isOver) break;
        const response = await endpoint.send(line);
        if (typeof response !== 'string') return { endpoint, response };
        if (response === 'dropped') this.fail(DROPPED);
        else link.lose(endpoint);
      }
    } catch (error) {
      this.fail(`unavailable: this call was not sent: ${messageOf(error)}`);
    }
    return undefined;
  }

  #refuse(error: RawJSON): void {
    if (this.#isOver) return;
    this.#isOver = true;
    const answers = this.ids.map((id) => `{"jsonrpc":"2.0","id":${id},"error":${error}}`).join(',');
    if (answers !== '') this.#context.pipe.write(this.#isBatch ? `[${answers}]` : answers);
  }
}
