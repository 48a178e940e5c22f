// This module carries resource subscriptions and their updates between replicas.
import { type Answer, EMPTY_RESULT } from '../../mcp/request.js';
import type { ResourceListener, Subscription, TransportFailure } from '../../upstreams/upstream.js';
import { LossyQueue } from '../bus/lossy-queue.js';
import { Mailbox } from '../bus/mailbox.js';
import type { Replicas } from '../bus/replicas.js';
import { type PackedOutcome, type Pairs, packOutcome, unpackOutcome } from '../gateway/call-messages.js';

type Message = { readonly id: number } & (
  | { readonly type: 'follow'; readonly name: string; readonly uri: string }
  | { readonly type: 'unfollow' }
  | { readonly type: 'verdict'; readonly outcome: PackedOutcome }
  | { readonly type: 'update'; readonly params: Pairs }
);

/** Follows a resource on the connection that this replica holds. */
export type LocalSubscribe = (uri: string, listener: ResourceListener) => Subscription;

/** Subscriptions to resources of a service whose connection another replica holds, in both directions. */
export class RemoteSubscriptions {
  readonly #replicas: Replicas;
  readonly #mailbox: Mailbox<Message>;
  readonly #trickle: LossyQueue<Message>;
  readonly #offers = new Map<string, LocalSubscribe>();
  readonly #ours = new Map<
    number,
    { listener: ResourceListener; judge(verdict: Answer | TransportFailure): void }
  >();
  /** By replica, then by its id for each. */
  readonly #theirs = new Map<string, Map<number, Subscription>>();
  readonly #stops: (() => void)[];
  #lastID = 0;

  constructor(replicas: Replicas) {
    this.#replicas = replicas;
    this.#mailbox = new Mailbox(replicas, 'follows');
    this.#trickle = new LossyQueue(this.#mailbox);
    this.#stops = [
      this.#mailbox.receive((message, from) => this.#receive(message, from)),
      replicas.watch((replica, isPresent) => {
        if (isPresent) return;
        for (const subscription of this.#theirs.get(replica)?.values() ?? []) subscription.stop();
        this.#theirs.delete(replica);
      }),
    ];
  }

  /** Returns the way to stop. */
  offer(name: string, followHere: LocalSubscribe): () => void {
    this.#offers.set(name, followHere);
    return () => void (this.#offers.get(name) === followHere && this.#offers.delete(name));
  }

  follow(holder: string, name: string, uri: string, listener: ResourceListener): Subscription {
    const id = ++this.#lastID;
    const accepted = new Promise<Answer | TransportFailure>((judge) =>
      this.#ours.set(id, { listener, judge }),
    );
    void this.#mailbox.send(holder, { type: 'follow', id, name, uri });
    const stop = (): void => {
      this.#ours.get(id)?.judge(EMPTY_RESULT);
      if (this.#ours.delete(id)) void this.#mailbox.send(holder, { type: 'unfollow', id });
    };
    return { accepted, stop };
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  #receive(message: Message, from: string): void {
    const { id } = message;
    if (message.type === 'verdict') this.#ours.get(id)?.judge(unpackOutcome(message.outcome));
    else if (message.type === 'update') this.#ours.get(id)?.listener(new Map(message.params));
    else if (message.type === 'unfollow') {
      this.#theirs.get(from)?.get(id)?.stop();
      this.#theirs.get(from)?.delete(id);
    } else if (this.#replicas.list().includes(from)) {
      const subscription = this.#offers.get(message.name)?.(message.uri, (params) =>
        this.#trickle.send(from, { type: 'update', id, params: [...params] }),
      );
      if (subscription) this.#theirs.set(from, (this.#theirs.get(from) ?? new Map()).set(id, subscription));
      void (subscription?.accepted ?? Promise.resolve(EMPTY_RESULT)).then((verdict) =>
        this.#mailbox.send(from, { type: 'verdict', id, outcome: packOutcome(verdict) }),
      );
    }
  }
}
