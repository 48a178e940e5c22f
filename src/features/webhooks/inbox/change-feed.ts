// Publishes each change to a user's inbox, and passes it on to the listeners in every process.
import { InFlight } from '../../../platform/in-flight.js';
import type { Change, Store } from '../../../store/store.js';
import type { InboxChange } from './model.js';

const TOPICS = ['webhook-received', 'webhook-settled', 'webhook-url-changed'] as const;

export type WebhookTopic = (typeof TOPICS)[number];

type Listener = (news: InboxChange, topic: WebhookTopic) => void;

export function publishChange(change: Change, topic: WebhookTopic, news: InboxChange): Promise<void> {
  return change.publish(topic, JSON.stringify(news));
}

/** Hands the store's news to those who watch a user's inbox. */
export class ChangeFeed {
  readonly #watchers = new InFlight<object, { userID: string; listener: Listener }>();
  readonly #stops: (() => void)[];

  constructor(store: Store) {
    this.#stops = TOPICS.map((topic) =>
      store.subscribe(topic, (payload) => {
        const news: InboxChange = JSON.parse(payload);
        for (const { userID, listener } of this.#watchers.values())
          if (userID === news.userID) listener(news, topic);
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
