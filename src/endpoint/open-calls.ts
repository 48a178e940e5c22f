// This module tracks the calls and streams in flight.
import { LRUCache } from 'lru-cache';
import { Cancellation } from '../mcp/cancellation.js';
import { ERROR } from '../mcp/protocol.js';
import { type RawJSON, readString } from '../mcp/raw-json.js';
import { Refusal } from '../mcp/refusal.js';

export const TOKEN_ENDED = 'its token is no longer valid';

interface OpenCall {
  /** The serial number tells it from a later call with the same id. */
  readonly serial: number;
  readonly grantID: string;
  readonly sessionID: string | undefined;
  /** A GET stream has no id. */
  readonly id: RawJSON | undefined;
  /** Only a stream of notifications has this. It lasts as long as the token is valid. */
  readonly streamToken: string | undefined;
  readonly cancellation: Cancellation;
}

/** They are kept by grant, in order to limit them, cancel them, and wait for them at shutdown. */
export class OpenCalls {
  readonly #limit: number;
  /** An empty list stays until `dropIdle`, since each call would otherwise add and delete one. */
  readonly #byGrant = new Map<string, OpenCall[]>();
  /**
   * These grants are remembered for a request that passed the bearer check and was still arriving at the revocation.
   */
  readonly #revoked = new LRUCache<string, true>({ max: 10_000 });
  #count = 0;
  #lastSerial = 0;
  #onIdle: (() => void) | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get isDraining(): boolean {
    return this.#onIdle !== undefined;
  }

  /** Throws a Refusal. */
  open(
    grantID: string,
    sessionID: string | undefined,
    id: RawJSON | undefined,
    streamToken?: string,
  ): OpenCall {
    if (this.isRevoked(grantID)) throw new Refusal(401, ERROR.invalidRequest, 'This grant has been revoked.');
    if (this.isDraining) throw new Refusal(503, ERROR.internal, 'The gateway is stopping.');
    const calls = this.#byGrant.get(grantID) ?? [];
    if (calls.length >= this.#limit) {
      const message = `This grant has ${this.#limit} calls and streams open (limits.openCallsPerGrant). Try again when one ends.`;
      throw new Refusal(429, ERROR.internal, message);
    }
    const call = {
      serial: ++this.#lastSerial,
      grantID,
      sessionID,
      id,
      streamToken,
      cancellation: new Cancellation(),
    };
    if (calls.push(call) === 1) this.#byGrant.set(grantID, calls);
    this.#count++;
    return call;
  }

  close(call: OpenCall): void {
    const calls = this.#byGrant.get(call.grantID) ?? [];
    const index = calls.indexOf(call);
    if (index === -1) return;
    calls.splice(index, 1);
    if (--this.#count === 0) this.#onIdle?.();
  }

  dropIdle(): void {
    for (const [grantID, calls] of this.#byGrant) if (calls.length === 0) this.#byGrant.delete(grantID);
  }

  find(grantID: string, sessionID: string | undefined, id: RawJSON): OpenCall[] {
    const text = readString(id);
    return this.#list(grantID).filter(
      (call) =>
        call.sessionID === sessionID && (text === undefined ? call.id === id : readString(call.id) === text),
    );
  }

  /** Some clients use one id for overlapping calls. Cancelling the wrong one is worse than cancelling none. */
  cancel(grantID: string, sessionID: string | undefined, id: RawJSON, reason: string): void {
    const matches = this.find(grantID, sessionID, id);
    if (matches.length === 1) matches[0]?.cancellation.cancel(reason);
  }

  endStreams(grantID: string, sessionID: string): void {
    for (const call of this.#list(grantID)) {
      if (call.streamToken && call.sessionID === sessionID) call.cancellation.cancel('the session ended');
    }
  }

  endAllStreams(reason: string): void {
    for (const call of this.#listAll()) if (call.streamToken) call.cancellation.cancel(reason);
  }

  listStreamsByToken(): Map<string, OpenCall[]> {
    const byToken = new Map<string, OpenCall[]>();
    for (const call of this.#listAll())
      if (call.streamToken) byToken.set(call.streamToken, [...(byToken.get(call.streamToken) ?? []), call]);
    return byToken;
  }

  revokeGrant(grantID: string): void {
    this.#revoked.set(grantID, true);
    for (const call of this.#list(grantID)) call.cancellation.cancel('the grant was revoked');
  }

  isRevoked(grantID: string): boolean {
    return this.#revoked.has(grantID);
  }

  /** Takes no more calls, ends the streams, and resolves when the last call has ended too. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#count === 0) resolve();
      this.endAllStreams('the gateway is stopping');
    });
  }

  /** Returns a copy, because a call that is cancelled may close at once. */
  #list(grantID: string): OpenCall[] {
    return [...(this.#byGrant.get(grantID) ?? [])];
  }

  #listAll(): OpenCall[] {
    return [...this.#byGrant.values()].flat();
  }
}
