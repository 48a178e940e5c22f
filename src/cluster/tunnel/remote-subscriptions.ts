// This module carries resource subscriptions and their updates between replicas.
import { type Answer, EMPTY_RESULT } from '../../mcp/request.js';
import type { ResourceListener, Subscription, TransportFailure } from '../../upstreams/upstream.js';
import { LossyQueue, Mailbox } from '../bus/mailbox.js';
import type { Replicas } from '../bus/replicas.js';
import { type PackedOutcome, type Pairs, packOutcome, unpackOutcome } from '../gateway/call-messages.js';

type Message = { readonly id: number } & (
  | { readonly type: 'follow'; readonly name: string; readonly uri: string }
  | { readonly type: 'unfollow' }
  | { readonly type: 'verdict'; readonly outcome: PackedOutcome }
  | { readonly type: 'update'; readonly params: Pairs }
);

/** Subscribes to a resource on the connection that this replica owns. */
type LocalSubscribe = (uri: string, listener: ResourceListener) => Subscription;

/** It subscribes on other replicas' connections, and serves their subscriptions on this one's. */
export class RemoteSubscriptions {
  readonly #replicas: Replicas;
  readonly #mailbox: Mailbox<Message>;
  readonly #updates: LossyQueue<Message>;
  readonly #offers = new Map<string, LocalSubscribe>();
  readonly #outgoing = new Map<
    number,
    { listener: ResourceListener; settle(verdict: Answer | TransportFailure): void }
  >();
  /** By replica, then by its id for each. */
  readonly #incoming = new Map<string, Map<number, Subscription>>();
  readonly #stops: (() => void)[];
  #lastID = 0;

  constructor(replicas: Replicas) {
    this.#replicas = replicas;
    this.#mailbox = new Mailbox(replicas, 'follows');
    this.#updates = new LossyQueue(this.#mailbox);
    this.#stops = [
      this.#mailbox.receive((message, from) => this.#receive(message, from)),
      replicas.watch((replica, isPresent) => {
        if (isPresent) return;
        for (const subscription of this.#incoming.get(replica)?.values() ?? []) subscription.stop();
        this.#incoming.delete(replica);
      }),
    ];
  }

  /** Returns the way to stop. */
  offer(name: string, subscribe: LocalSubscribe): () => void {
    this.#offers.set(name, subscribe);
    return () => void (this.#offers.get(name) === subscribe && this.#offers.delete(name));
  }

  subscribe(owner: string, name: string, uri: string, listener: ResourceListener): Subscription {
    const id = ++this.#lastID;
    const accepted = new Promise<Answer | TransportFailure>((settle) =>
      this.#outgoing.set(id, { listener, settle }),
    );
    void this.#mailbox.send(owner, { type: 'follow', id, name, uri });
    const stop = (): void => {
      this.#outgoing.get(id)?.settle(EMPTY_RESULT);
      if (this.#outgoing.delete(id)) void this.#mailbox.send(owner, { type: 'unfollow', id });
    };
    return { accepted, stop };
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  #receive(message: Message, from: string): void {
    const { id } = message;
    if (message.type === 'verdict') this.#outgoing.get(id)?.settle(unpackOutcome(message.outcome));
    else if (message.type === 'update') this.#outgoing.get(id)?.listener(new Map(message.params));
    else if (message.type === 'unfollow') {
      this.#incoming.get(from)?.get(id)?.stop();
      this.#incoming.get(from)?.delete(id);
    } else if (this.#replicas.list().includes(from)) {
      const subscription = this.#offers.get(message.name)?.(message.uri, (params) =>
        this.#updates.send(from, { type: 'update', id, params: [...params] }),
      );
      if (subscription)
        this.#incoming.set(from, (this.#incoming.get(from) ?? new Map()).set(id, subscription));
      void (subscription?.accepted ?? Promise.resolve(EMPTY_RESULT)).then((verdict) =>
        this.#mailbox.send(from, { type: 'verdict', id, outcome: packOutcome(verdict) }),
      );
    }
  }
}
