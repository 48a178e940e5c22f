// The types of webhook URLs and events.

/** Headers keep the order and spelling in which they came, repeats included. Values are Latin-1, as on the wire. */
export type HeaderList = readonly (readonly [name: string, value: string])[];

export type ReplyMode = 'async' | 'sync';

/** What completes an event: any HTTP answer but one that asks for a live async event again, or only a 2xx. */
export type Policy = 'any_answer' | 'retry_until_2xx';

/** What the sender of an async event gets once the event is stored. */
export interface FixedReply {
  readonly replyStatus: number;
  /** Null stands for the receipt, which is JSON with the event's id. */
  readonly replyBody: string | null;
}

interface URLSettings extends FixedReply {
  readonly label: string | null;
  readonly replyMode: ReplyMode;
  readonly syncTimeoutSeconds: number;
  readonly policy: Policy;
  /** `header:NAME`, or a JSON path such as `$.data.object.id`. Null orders the whole URL. */
  readonly orderBy: string | null;
  /** Empty allows all. `/a` covers `/a` and `/a/b`, not `/ab`. */
  readonly allowedPaths: readonly string[];
}

/** What is left out stays as it is, and null clears. */
export type URLChanges = { readonly [Key in keyof URLSettings]?: URLSettings[Key] | undefined } & {
  readonly signingSecret?: string | null | undefined;
};

export interface WebhookURL extends URLSettings {
  /** The channel id, which is no secret. */
  readonly id: string;
  readonly userID: string;
  readonly port: number;
  /** A credential: whoever knows it can send events. */
  readonly url: string;
  readonly maskedURL: string;
  readonly hasSigningSecret: boolean;
  /** This differs each time that a secret is saved, and reveals nothing of it. */
  readonly secretVersion: string | null;
  /** The count is for the current UTC day. */
  readonly eventsToday: number;
  readonly lastEventAt: number | null;
  /** Whether a forwarder has a lease that has not run out. */
  readonly hasForwarder: boolean;
  readonly createdAt: number;
}

/** A `failed` event was given up, and has status 0 unless its last attempt was answered. A held event is `pending`. */
export type EventState = 'pending' | 'answered' | 'failed' | 'skipped';

/** What is listed of an event: no headers and no bodies. */
export interface EventSummary {
  /** The order of arrival. */
  readonly seq: number;
  readonly id: string;
  readonly userID: string;
  readonly channelID: string;
  readonly kind: 'live' | 'replay';
  readonly replayOf: string | null;
  /** Its sender got the fixed reply, and so will not send it again. False for a sync, test or replayed event. */
  readonly isLiveAsync: boolean;
  /** False if it was stored before `serve --new-secret`. Its path, headers and bodies are then placeholders. */
  readonly isReadable: boolean;
  readonly method: string;
  /** What the handler sees, raw and with its query. */
  readonly path: string;
  /** The provider's name for it, where one could be found. */
  readonly eventType: string | null;
  /** Empty for the whole URL, and for an event that lacks the URL's `orderBy`. */
  readonly orderKey: string;
  readonly bodyBytes: number;
  /** Among a user's events it never falls, and it rises strictly except in a burst of over a thousand. */
  readonly receivedAt: number;
  readonly state: EventState;
  readonly attempts: number;
  /** 0 means at once. */
  readonly nextAttemptAt: number;
  /** The first failure of an event that holds its key. */
  readonly heldSince: number | null;
  /** How much of the default policy's time for retries is used up, by attempts and the waits after them. */
  readonly retriedMs: number;
  /** This and the next three fields describe the last attempt. A held event has them too. */
  readonly responseStatus: number | null;
  readonly latencyMs: number | null;
  readonly error: string | null;
  readonly deliveredAt: number | null;
}

export interface Message {
  readonly headers: HeaderList;
  readonly body: Buffer;
}

export interface WebhookEvent extends EventSummary {
  readonly request: Message;
  /** The handler's last answer. Its status is `responseStatus`. */
  readonly answer: Message | null;
}

export interface NewEvent extends Message {
  readonly method: string;
  /** Starts with a slash, and may have a query. */
  readonly path: string;
  /** Makes it a replay of this event. */
  readonly replayOf?: string | undefined;
  readonly isLiveAsync?: boolean;
}

export const REFUSAL_STATUS = {
  'bad-request': 400,
  'path-not-allowed': 403,
  'user-not-allowed': 403,
  'unknown-url': 404,
  'method-not-allowed': 405,
  'body-too-large': 413,
  'daily-cap': 429,
  'headers-too-large': 431,
  'inbox-full': 503,
} as const;

/** Nothing was stored. The message is fit for the sender and for a tool's caller. */
export interface IntakeRefusal {
  readonly kind: 'refused';
  readonly reason: keyof typeof REFUSAL_STATUS;
  readonly message: string;
  readonly retryAfterSeconds?: number;
}

export type IntakeResult = { readonly kind: 'accepted'; readonly event: EventSummary } | IntakeRefusal;

/** What a sender gets: the fixed reply, or in sync mode the handler's answer made safe, or our 502 or 504. */
export interface Reply extends Message {
  readonly status: number;
}

export interface EventFilter {
  readonly channelID?: string | undefined;
  /** The method is in upper case. */
  readonly method?: string | undefined;
  /** A literal substring, query included. */
  readonly pathContains?: string | undefined;
  readonly state?: EventState | undefined;
  /** Keeps the events that failed, and those whose handler last answered with anything but a 2xx. */
  readonly hasFailed?: boolean;
}

/** Newest first. `next` is the cursor of the older ones, if there are any. */
export interface EventPage {
  readonly events: readonly EventSummary[];
  readonly next: string | undefined;
}

export interface Wait {
  readonly timeoutMs: number;
  /** Ends the wait as if its time had run out. */
  readonly signal?: AbortSignal | undefined;
}

/** The payload, as JSON, of the three `webhook-` topics. Only `webhook-settled` names an event. */
export interface InboxChange {
  readonly userID: string;
  readonly channelID: string;
  readonly eventID?: string;
}

/** A setting or cursor that cannot be used. The message names the cause and the fix, and any caller may see it. */
export class InboxError extends Error {}
