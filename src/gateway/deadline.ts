// The time-out of a call.
import { Cancellation } from '../mcp/cancellation.js';
import type { ReadonlyMembers } from '../mcp/raw-json.js';
import { type Answer, failure, type MCPRequest } from '../mcp/request.js';
import type { Timer } from '../platform/clock.js';
import { quote } from '../platform/text.js';
import type { CatalogEntry } from './catalog/entries.js';
import type { GatewayContext } from './context.js';

/** Cancels one round of a call when its client does, or once its server has been silent on it for `timeoutMs`. */
export class Deadline {
  readonly cancellation = new Cancellation();
  readonly onProgress: MCPRequest['onProgress'];
  readonly #context: GatewayContext;
  readonly #entry: CatalogEntry;
  readonly #request: MCPRequest;
  #timer: Timer | undefined;

  constructor(context: GatewayContext, entry: CatalogEntry, request: MCPRequest) {
    this.#context = context;
    this.#entry = entry;
    this.#request = request;
    request.cancellation.onCancel((reason) => this.cancellation.cancel(reason));
    this.onProgress = request.onProgress && ((params) => this.#progress(params));
    this.start();
  }

  /** Gives up waiting for the promise when the call is cancelled. */
  race<T>(promise: Promise<T>): Promise<T | undefined> {
    return Promise.race([
      promise,
      new Promise<undefined>((resolve) => this.cancellation.onCancel(() => resolve(undefined))),
    ]);
  }

  /** Gives the answer for a call that was cancelled or has timed out. */
  toAnswer(): Answer {
    if (this.#request.cancellation.cancelled) return { kind: 'cancelled' };
    const { server, ownName, source } = this.#entry;
    const what = `server ${quote(server)} gave no answer or progress for ${source.config.timeoutMs} ms (its "timeoutMs")`;
    this.#context.output.warn(`${what} on a call to ${quote(ownName)}`);
    return failure(
      this.#request.method,
      'timeout',
      `${what}. The call was cancelled, and may or may not have run.`,
    );
  }

  stop(): void {
    this.#timer?.stop();
    this.#timer = undefined;
  }

  start(): void {
    this.#timer = this.#context.clock.after(this.#entry.source.config.timeoutMs, () =>
      this.cancellation.cancel('timed out'),
    );
  }

  #progress(params: ReadonlyMembers): void {
    // A parked call still reports progress, but then it is the person who is being waited for.
    if (this.#timer) {
      this.#timer.stop();
      this.start();
    }
    this.#request.onProgress?.(params);
  }
}
