// Encrypts events and their answers for the store.
import { createHmac } from 'node:crypto';
import type { Selectable } from 'kysely';
import type { Keyring, Sealer } from '../../../store/keyring.js';
import type { Tables } from '../../../store/tables.js';
import { packHeaders, unpackHeaders } from './headers.js';
import type { EventSummary, Message } from './model.js';

type EventRow = Selectable<Tables['webhookEvents']>;

/** What is listed of an event and comes from its sender. */
type SenderText = Pick<EventSummary, 'path' | 'eventType' | 'orderKey'>;
type SealedSummary = Pick<EventRow, 'sealedSummary' | 'pathDigest' | 'orderDigest'>;
type SealedMessage = Omit<Tables['webhookRequests'], 'seq' | 'userId'>;

const UNREADABLE = 'the event cannot be read, because the secret that encrypted it has been replaced';

const NO_MESSAGE: Message = { headers: [], body: Buffer.alloc(0) };
const DIGEST_BYTES = 16;

/** Everything that a sender or a handler wrote is encrypted. */
export class EventSealer {
  readonly #content: Sealer;
  readonly #credentials: Sealer;
  readonly #digestKey: Buffer;

  constructor(keyring: Keyring) {
    this.#content = keyring.sealer('webhook-event');
    this.#credentials = keyring.sealer('webhook-headers');
    this.#digestKey = keyring.key('webhook-digest');
  }

  sealSummary(channelID: string, { path, eventType, orderKey }: SenderText): SealedSummary {
    return {
      sealedSummary: this.#content.seal(JSON.stringify([path, eventType, orderKey])),
      pathDigest: this.#digest(`${channelID} path ${path}`),
      orderDigest: orderKey && this.#digest(`${channelID} key ${orderKey}`),
    };
  }

  openSummary(row: EventRow): EventSummary {
    const opened = this.#content.open(row.sealedSummary);
    if (opened === undefined) {
      const placeholder = toSummary(row, { path: '(unreadable)', eventType: null, orderKey: '' });
      return { ...placeholder, isReadable: false, error: UNREADABLE };
    }
    const [path, eventType, orderKey] = JSON.parse(opened);
    return toSummary(row, { path, eventType, orderKey });
  }

  sealMessage({ headers, body }: Message): SealedMessage {
    const packed = packHeaders(this.#credentials, headers);
    return {
      sealedHeaders: this.#content.seal(packed.headers),
      sealedCredentials: packed.sealedCredentials,
      sealedBody: this.#content.sealBytes(body),
    };
  }

  /** The message of an event that is not readable is empty. */
  openMessage(sealed: SealedMessage, credentials: 'real' | 'masked'): Message {
    const headers = this.#content.open(sealed.sealedHeaders);
    const body = this.#content.openBytes(sealed.sealedBody);
    if (headers === undefined || !body) return NO_MESSAGE;
    const sealer = credentials === 'real' ? this.#credentials : undefined;
    return { headers: unpackHeaders(sealer, { headers, sealedCredentials: sealed.sealedCredentials }), body };
  }

  /** Lets the database tell equal texts from different ones. It is keyed, so that none can be guessed from it. */
  #digest(text: string): string {
    return createHmac('sha256', this.#digestKey).update(text).digest().toString('base64url', 0, DIGEST_BYTES);
  }
}

export function toSummary(row: EventRow, { path, eventType, orderKey }: SenderText): EventSummary {
  const { seq, id, kind, replayOf, method, bodyBytes, receivedAt, retriedMs } = row;
  const { state, attempts, nextAttemptAt, heldSince, responseStatus, latencyMs, error, deliveredAt } = row;
  return {
    ...{ seq, id, kind, replayOf, method, path, eventType, orderKey, bodyBytes, receivedAt, retriedMs },
    ...{ state, attempts, nextAttemptAt, heldSince, responseStatus, latencyMs, error, deliveredAt },
    isLiveAsync: row.isLiveAsync === 1,
    isReadable: true,
    userID: row.userId,
    channelID: row.channelId,
  };
}
