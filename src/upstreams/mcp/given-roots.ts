// The roots of one isolated process or session. They never change once they are set, because a server may keep
// what it was told, and does not say when it has taken a change.
import { ERROR } from '../../mcp/protocol.js';
import { isRecord, type RawJSON, tryParseObject } from '../../mcp/raw-json.js';
import { type Clock, within } from '../../platform/clock.js';
import type { Peer } from './peer.js';

export type Roots = readonly { readonly uri: string }[];

const PING_MS = 2000;
/** A server checks its new folders in the background, and would serve a call that came at once without them. */
const SETTLE_MS = 150;

export class GivenRoots {
  /** This is present until the server has had time to take its roots. */
  settling: Promise<unknown> | undefined;
  #roots: Roots | undefined;
  #waiting: { readonly peer: Peer; readonly id: RawJSON } | undefined;
  #toldPeer: Peer | undefined;
  readonly #clock: Clock;
  readonly #onAsked: () => void;

  constructor(clock: Clock, onAsked: () => void) {
    this.#clock = clock;
    this.#onAsked = onAsked;
  }

  get areSet(): boolean {
    return this.#roots !== undefined;
  }

  get hasFolders(): boolean {
    return this.#roots !== undefined && this.#roots.length > 0;
  }

  equal(roots: Roots): boolean {
    const toKey = (list: Roots): string => JSON.stringify([...new Set(list.map(({ uri }) => uri))].sort());
    return this.#roots !== undefined && toKey(this.#roots) === toKey(roots);
  }

  set(roots: Roots): void {
    this.#roots ??= roots;
    const waiting = this.#waiting;
    this.#waiting = undefined;
    if (!waiting) return;
    this.#answer(waiting.peer, waiting.id);
    // The server may have given its question up by now.
    waiting.peer.notify('notifications/roots/list_changed');
  }

  /** Takes a legacy server's `roots/list`. Returns false if it is for the client of the one open call to answer. */
  take(peer: Peer, id: RawJSON, openCalls: number): boolean {
    this.#onAsked();
    if (!this.areSet && openCalls === 1) return false;
    // The open calls may be of sessions with different roots, so the server gets none of them.
    if (openCalls > 1) this.set([]);
    if (this.areSet) this.#answer(peer, id);
    else {
      this.#waiting?.peer.refuse(this.#waiting.id, ERROR.invalidRequest, 'Replaced by a later request.');
      this.#waiting = { peer, id };
    }
    return true;
  }

  #answer(peer: Peer, id: RawJSON): void {
    peer.respond(id, 'result', JSON.stringify({ roots: this.#roots }));
    if (this.#toldPeer === peer) return;
    this.#toldPeer = peer;
    this.settling = within(this.#clock, PING_MS, peer.request({ method: 'ping' }))
      .then(() => new Promise<void>((resolve) => this.#clock.after(SETTLE_MS, resolve)))
      .then(() => {
        this.settling = undefined;
      });
  }
}

/** Reads a client's answer to `roots/list`. An error or a malformed answer gives no roots. */
export function readRoots(answer: RawJSON): Roots {
  const roots = tryParseObject(answer)?.roots;
  return Array.isArray(roots) ? roots.filter((root) => isRecord(root) && typeof root.uri === 'string') : [];
}
