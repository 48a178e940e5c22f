// The streams on which a modern server announces changes.

import { ERROR, META } from '../../mcp/protocol.js';
import { isRecord, type ReadonlyMembers, readValue, toMembers } from '../../mcp/raw-json.js';
import { type Answer, EMPTY_RESULT, errorAnswer } from '../../mcp/request.js';
import { Backoff } from '../../platform/backoff.js';
import type { Clock, Timer } from '../../platform/clock.js';
import type { Outcome, Peer } from './peer.js';

export interface ChangeStream {
  /** The server's verdict on the first attempt. */
  readonly accepted: Promise<Answer>;
  stop(): void;
}

interface Stream {
  readonly filter: object;
  onReopen(): void;
  decide(verdict: Answer): void;
  id?: number;
  retry?: Timer;
  readonly backoff: Backoff;
}

const REOPEN_DELAYS = { firstMs: 1000, longestMs: 30_000 };

/** The `subscriptions/listen` streams from a modern server, each kept open until it is stopped or refused. */
export class ChangeStreams {
  readonly #peer: Peer;
  readonly #ownMeta: ReadonlyMembers;
  readonly #clock: Clock;
  readonly #streams = new Set<Stream>();

  constructor(peer: Peer, ownMeta: ReadonlyMembers, clock: Clock) {
    this.#peer = peer;
    this.#ownMeta = ownMeta;
    this.#clock = clock;
  }

  open(filter: object, onReopen = (): void => {}): ChangeStream {
    const stream: Stream = { filter, onReopen, decide() {}, backoff: new Backoff(REOPEN_DELAYS) };
    const accepted = new Promise<Answer>((resolve) => {
      stream.decide = resolve;
    });
    this.#streams.add(stream);
    this.#listen(stream);
    return { accepted, stop: () => this.#stop(stream) };
  }

  acknowledge(params: ReadonlyMembers): void {
    const meta = readValue(params.get('_meta'));
    const id = isRecord(meta) ? meta[META.subscriptionID] : undefined;
    const stream = [...this.#streams].find((candidate) => candidate.id === id);
    if (!stream) return;
    stream.backoff.reset();
    const honoured = readValue(params.get('notifications'));
    stream.decide(
      isRecord(honoured) && Object.keys(stream.filter).some((key) => key in honoured)
        ? EMPTY_RESULT
        : errorAnswer(ERROR.invalidParams, 'The server does not announce these changes.'),
    );
  }

  close(): void {
    for (const { retry } of this.#streams) retry?.stop();
    this.#streams.clear();
  }

  #listen(stream: Stream): void {
    const params = toMembers({ notifications: stream.filter });
    stream.id = this.#peer.start({ method: 'subscriptions/listen', params, meta: this.#ownMeta }, (outcome) =>
      this.#onEnd(stream, outcome),
    );
  }

  #onEnd(stream: Stream, outcome: Outcome): void {
    stream.decide(outcome.kind === 'error' ? outcome : EMPTY_RESULT);
    if (outcome.kind === 'error' || this.#peer.isClosed) this.#streams.delete(stream);
    if (!this.#streams.has(stream)) return;
    stream.retry = this.#clock.after(stream.backoff.next(), () => {
      stream.onReopen();
      this.#listen(stream);
    });
  }

  #stop(stream: Stream): void {
    this.#streams.delete(stream);
    stream.retry?.stop();
    if (stream.id !== undefined) this.#peer.cancel(stream.id, 'nobody follows these changes any more');
  }
}
