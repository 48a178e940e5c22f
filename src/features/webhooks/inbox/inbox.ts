// The interface of the inbox, which holds each user's webhook URLs and events.
import type { Profiles } from '../../../access/grants/rules.js';
import type { WebhooksConfig } from '../../../config/schema/webhooks.js';
import type { Clock } from '../../../platform/clock.js';
import type { Sealer } from '../../../store/keyring.js';
import type { Database, Store } from '../../../store/store.js';
import type { EventSealer } from './event-sealer.js';
import type {
  EventFilter,
  EventPage,
  EventSummary,
  IntakeResult,
  Message,
  NewEvent,
  Reply,
  URLChanges,
  Wait,
  WebhookEvent,
  WebhookURL,
} from './model.js';

/** A user's URLs and events. Another user's id looks like an unknown one. */
export interface Inbox {
  /** The `webhooks` key as it is now: a reload changes it. */
  config(): WebhooksConfig;
  profiles(): Profiles;

  /** One user and port always give one URL, to which a repeat applies the changes. Throws an InboxError. */
  createURL(
    userID: string,
    port: number,
    changes?: URLChanges,
  ): Promise<{ url: WebhookURL; created: boolean }>;
  /**
   * A new `orderBy` also applies to the pending events. Throws an InboxError. `check` runs in the transaction, and
   * throws to refuse the change.
   */
  updateURL(
    userID: string,
    channelID: string,
    changes: URLChanges,
    check?: (current: WebhookURL) => void,
  ): Promise<WebhookURL | undefined>;
  /** Lists the newest first. */
  listURLs(userID: string): Promise<WebhookURL[]>;
  findURL(userID: string, channelID: string): Promise<WebhookURL | undefined>;
  findURLByPort(userID: string, port: number): Promise<WebhookURL | undefined>;
  /** Deletes the URL and its events, pending ones included. Returns false if there is no such URL. */
  deleteURL(userID: string, channelID: string): Promise<boolean>;
  readSigningSecret(userID: string, channelID: string): Promise<string | undefined>;

  /** Takes the events of senders, test events and replays alike. An accepted event is already on disk. */
  accept(userID: string, channelID: string, event: NewEvent): Promise<IntakeResult>;

  findEvent(userID: string, eventID: string): Promise<EventSummary | undefined>;
  /** Throws an InboxError for a cursor that it did not give. */
  listEvents(
    userID: string,
    filter: EventFilter,
    page: { readonly limit: number; readonly cursor?: string | undefined },
  ): Promise<EventPage>;
  /** The oldest event of each ordering key that a failure holds, longest held first. */
  listHeld(userID: string, channelID?: string): Promise<EventSummary[]>;
  /** Returns the event with its real headers, for delivery and replay. The result must never be shown. */
  readEvent(userID: string, eventID: string): Promise<WebhookEvent | undefined>;
  /** Returns the event with the values of its credential headers masked. */
  showEvent(userID: string, eventID: string): Promise<WebhookEvent | undefined>;
  /** Replaces the event's answer. Call it in the transaction that records an attempt and publishes `webhook-settled`. */
  saveAnswer(
    db: Database,
    event: Pick<EventSummary, 'seq' | 'userID'>,
    answer: Message | null,
  ): Promise<void>;

  /** The oldest match received strictly after `since`, at once if there is one. Undefined if the wait runs out. */
  waitForEvent(
    userID: string,
    filter: EventFilter,
    since: number,
    wait: Wait,
  ): Promise<EventSummary | undefined>;
  /** The event once it is settled or has a `responseStatus`, or as it is when the wait runs out. Undefined if it is gone. */
  waitForAnswer(userID: string, eventID: string, wait: Wait): Promise<EventSummary | undefined>;
  /** What a sync sender gets, with a 504 when the wait runs out. */
  waitForReply(event: EventSummary, wait: Wait): Promise<Reply>;
}

/** What the parts of the inbox run on. */
export interface InboxContext {
  readonly store: Store;
  readonly clock: Clock;
  /** The public origin, which every URL starts with. */
  readonly origin: string;
  readonly sealers: { readonly url: Sealer; readonly signingSecret: Sealer; readonly event: EventSealer };
  config(): WebhooksConfig;
  profiles(): Profiles;
}
