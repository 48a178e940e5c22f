// Reads and searches stored events, and saves their handlers' answers.
import { sql } from 'kysely';
import { inSlices } from '../../../store/maintenance.js';
import type { Database } from '../../../store/store.js';
import { CLOCK_SKEW_MS } from '../../../store/time-bounds.js';
import { findHeader, MASK } from './headers.js';
import type { Inbox, InboxContext } from './inbox.js';
import { type EventFilter, type EventSummary, InboxError, type Message, type WebhookEvent } from './model.js';
import { decodeBody } from './replies.js';

type EventStore = Pick<
  Inbox,
  'findEvent' | 'listEvents' | 'listHeld' | 'readEvent' | 'showEvent' | 'saveAnswer'
>;

const MAX_HELD_LISTED = 200;
const MAX_DECOMPRESSED_BYTES = 8 * 1024 * 1024;
const NOT_SHOWN = Buffer.from(
  '(This body is not shown, because it could not be decompressed to mask its secrets.)',
);

export function createEventStore(context: InboxContext): EventStore {
  const {
    store: { db },
    sealers,
  } = context;

  /** It uses one query, so that a status is never paired with the body of another attempt. */
  async function read(
    userID: string,
    eventID: string,
    credentials: 'real' | 'masked',
  ): Promise<WebhookEvent | undefined> {
    const row = await db
      .selectFrom('webhookEvents as event')
      .innerJoin('webhookRequests as request', 'request.seq', 'event.seq')
      .leftJoin('webhookAnswers as answer', 'answer.seq', 'event.seq')
      .selectAll('event')
      .select(['request.sealedHeaders', 'request.sealedCredentials', 'request.sealedBody'])
      .select([
        'answer.sealedHeaders as answerHeaders',
        'answer.sealedCredentials as answerCredentials',
        'answer.sealedBody as answerBody',
      ])
      .where('event.id', '=', eventID)
      .executeTakeFirst();
    if (row?.userId !== userID) return undefined;
    const {
      answerHeaders: sealedHeaders,
      answerCredentials: sealedCredentials,
      answerBody: sealedBody,
    } = row;
    return {
      ...sealers.event.openSummary(row),
      request: sealers.event.openMessage(row, credentials),
      answer:
        sealedHeaders !== null && sealedBody
          ? sealers.event.openMessage({ sealedHeaders, sealedCredentials, sealedBody }, credentials)
          : null,
    };
  }

  /** A cursor has the event's id and not its `seq`, which would tell how many events other users have had. */
  async function readCursor(userID: string, cursor: string): Promise<EventRange['from']> {
    const [, receivedAt, id] = /^(\d{1,15})-([0-9a-f]{16})$/.exec(cursor) ?? [];
    if (!id)
      throw new InboxError('This cursor is not from a listing. Leave it out to start from the newest event.');
    return { receivedAt: Number(receivedAt), seq: (await findEvent(userID, id))?.seq };
  }

  async function findEvent(userID: string, eventID: string): Promise<EventSummary | undefined> {
    const row = await db.selectFrom('webhookEvents').selectAll().where('id', '=', eventID).executeTakeFirst();
    return row?.userId === userID ? sealers.event.openSummary(row) : undefined;
  }

  return {
    findEvent,
    async listEvents(userID, filter, { limit, cursor }) {
      const from = cursor ? await readCursor(userID, cursor) : undefined;
      const events = await findEvents(context, userID, filter, { order: 'desc', from, limit: limit + 1 });
      const last = events.length > limit ? events[limit - 1] : undefined;
      return { events: events.slice(0, limit), next: last && `${last.receivedAt}-${last.id}` };
    },
    async listHeld(userID, channelID) {
      const urls = db.selectFrom('webhookUrls').select('id').where('userId', '=', userID);
      const rows = await db
        .selectFrom('webhookEvents')
        .selectAll()
        .where('isHead', '=', sql.lit(1))
        .where('channelId', 'in', channelID === undefined ? urls : urls.where('id', '=', channelID))
        .where('heldSince', 'is not', null)
        .orderBy('heldSince')
        .limit(MAX_HELD_LISTED)
        .execute();
      return rows.map((row) => sealers.event.openSummary(row));
    },
    readEvent: (userID, eventID) => read(userID, eventID, 'real'),
    async showEvent(userID, eventID) {
      const event = await read(userID, eventID, 'masked');
      if (!event) return undefined;
      const url = await db
        .selectFrom('webhookUrls')
        .select('sealedSecret')
        .where('id', '=', event.channelID)
        .executeTakeFirst();
      const secret = url && sealers.url.open(url.sealedSecret);
      const answer = event.answer && (await decompress(event.answer));
      if (!secret) return { ...event, answer };
      // A request keeps the bytes that its signature covers, unless they hide the secret.
      const request = await decompress(event.request);
      return {
        ...event,
        request: maskURLSecret(secret, request.body.includes(secret) ? request : event.request),
        answer: answer && maskURLSecret(secret, answer),
      };
    },
    async saveAnswer(into, { seq, userID }, answer) {
      await into.deleteFrom('webhookAnswers').where('seq', '=', seq).execute();
      if (!answer) return;
      const values = { seq, userId: userID, ...sealers.event.sealMessage(answer) };
      await into.insertInto('webhookAnswers').values(values).execute();
    },
  };
}

/** When the user's newest event was received, or 0. Events from a clock that was ahead do not count. */
export async function findLastArrival(db: Database, userID: string, now: number): Promise<number> {
  const newest = await db
    .selectFrom('webhookEvents')
    .select('receivedAt')
    .where('userId', '=', userID)
    .where('receivedAt', '<=', now + CLOCK_SKEW_MS)
    .orderBy('receivedAt', 'desc')
    .limit(1)
    .executeTakeFirst();
  return newest?.receivedAt ?? 0;
}

/** No secret can be found in a compressed body. An encoding such as `utf-8` is a mistake, and compresses nothing. */
async function decompress(message: Message): Promise<Message> {
  if (!/gzip|deflate|br|zstd|compress/i.test(findHeader(message.headers, 'content-encoding') ?? ''))
    return message;
  return { ...message, body: (await decodeBody(message, MAX_DECOMPRESSED_BYTES)) ?? NOT_SHOWN };
}

/** A sender or a handler may repeat the URL, as GitHub does in its ping, and not every reader may know it. */
function maskURLSecret(secret: string, { headers, body }: Message): Message {
  const mask = (text: string) => text.replaceAll(secret, MASK);
  return {
    headers: headers.map(([name, value]) => [name, mask(value)]),
    body: body.includes(secret) ? Buffer.from(mask(body.toString('latin1')), 'latin1') : body,
  };
}

interface EventRange {
  readonly order: 'asc' | 'desc';
  /** Where to go on from, exclusively. Without `seq`, all events of that time are left out. */
  readonly from: { readonly receivedAt: number; readonly seq?: number | undefined } | undefined;
  /** Leaves out events that are dated later. */
  readonly until?: number;
  readonly limit: number;
}

const LARGEST_SLICE = 500;
const MOST_EXCLUDED_PATHS = 200;

/** A user's matching events, in the order of their arrival or its reverse. */
export async function findEvents(
  { store: { db }, sealers }: InboxContext,
  userID: string,
  filter: EventFilter,
  range: EventRange,
): Promise<EventSummary[]> {
  const { pathContains } = filter;
  if (!pathContains) {
    const rows = await selectRange(db, userID, filter, range).execute();
    return rows.map((row) => sealers.event.openSummary(row));
  }

  // Paths are encrypted, so they are searched here. Most events share a few paths, and once one of those is known
  // not to match, the database passes over its events.
  const found: EventSummary[] = [];
  const excluded = new Set<string>();
  let slice = { ...range, limit: Math.max(range.limit, 50) };
  await inSlices(undefined, async () => {
    const query = selectRange(db, userID, filter, slice);
    const rows = await (excluded.size > 0
      ? query.where('pathDigest', 'not in', [...excluded])
      : query
    ).execute();
    const missed = new Set<string>();
    for (const row of rows) {
      if (missed.has(row.pathDigest)) {
        if (excluded.size < MOST_EXCLUDED_PATHS) excluded.add(row.pathDigest);
        continue;
      }
      const event = sealers.event.openSummary(row);
      if (!event.path.includes(pathContains)) missed.add(row.pathDigest);
      else if (found.push(event) === range.limit) return false;
    }
    const hasMore = rows.length === slice.limit;
    slice = { ...range, from: rows.at(-1), limit: LARGEST_SLICE };
    return hasMore;
  });
  return found;
}

/** The query filters by the user or by the URL, never both, so that the database picks the matching index. */
function selectRange(
  db: Database,
  userID: string,
  { channelID, method, state, hasFailed }: EventFilter,
  { order, from, until, limit }: EventRange,
) {
  let query = db.selectFrom('webhookEvents').selectAll();
  const urls = db.selectFrom('webhookUrls').select('id').where('userId', '=', userID);
  if (channelID !== undefined) query = query.where('channelId', '=', urls.where('id', '=', channelID));
  else if (state === 'pending') query = query.where('channelId', 'in', urls);
  else query = query.where('userId', '=', userID);
  if (method) query = query.where('method', '=', method);
  if (state) query = query.where('state', '=', sql.lit(state));
  if (hasFailed) query = query.where((eb) => eb('state', '=', 'failed').or('responseStatus', '>=', 300));

  const beyond = order === 'asc' ? '>' : '<';
  if (until !== undefined) query = query.where('receivedAt', '<=', until);
  if (from?.seq === undefined) query = from ? query.where('receivedAt', beyond, from.receivedAt) : query;
  else if (state === 'pending') query = query.where(sql`"seq" + 0`, beyond, from.seq);
  else query = query.where(sql`("receivedAt", "seq")`, beyond, sql`(${from.receivedAt}, ${from.seq})`);
  // Each order is that of an index. They differ only where the clock was set back.
  if (state !== 'pending') query = query.orderBy('receivedAt', order);
  return query.orderBy('seq', order).limit(limit);
}
