// Publishes each change to a user's inbox, and passes it on to the listeners in every process.
import { InFlight } from '../../../platform/in-flight.js';
import type { Change, Store } from '../../../store/store.js';
import type { InboxChange } from './model.js';

const TOPICS = ['webhook-received', 'webhook-settled', 'webhook-url-changed'] as const;

export type WebhookTopic = (typeof TOPICS)[number];

type Listener = (change: InboxChange, topic: WebhookTopic) => void;

export function publishChange(transaction: Change, topic: WebhookTopic, change: InboxChange): Promise<void> {
  return transaction.publish(topic, JSON.stringify(change));
}

/** Passes the published changes to the listeners that watch a user's inbox. */
export class ChangeFeed {
  readonly #watchers = new InFlight<object, { userID: string; listener: Listener }>();
  readonly #stops: (() => void)[];

  constructor(store: Store) {
    this.#stops = TOPICS.map((topic) =>
      store.subscribe(topic, (payload) => {
        const change: InboxChange = JSON.parse(payload);
        for (const { userID, listener } of this.#watchers.values())
          if (userID === change.userID) listener(change, topic);
      }),
    );
  }

  watch(userID: string, listener: Listener): () => void {
    const key = {};
    this.#watchers.set(key, { userID, listener });
    return () => void this.#watchers.take(key);
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }
}
