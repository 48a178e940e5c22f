import { type Selectable, sql } from 'kysely';
import type { Sealer } from '../store/keyring.js';
import type { Database } from '../store/store.js';
import type { Tables } from '../store/tables.js';
import type { InboxContext } from './context.js';
import { MASK, packHeaders, unpackHeaders } from './headers.js';
import type { Inbox } from './inbox.js';
import { type EventFilter, type EventSummary, InboxError, type Message, type WebhookEvent } from './model.js';

type EventStore = Pick<Inbox, 'findEvent' | 'listEvents' | 'readEvent' | 'showEvent' | 'saveAnswer'>;

export function createEventStore({ store: { db }, sealers }: InboxContext): EventStore {
  /** One query, so that a status is never paired with the body of another attempt. */
  async function read(userID: string, eventID: string, sealer?: Sealer): Promise<WebhookEvent | undefined> {
    const row = await db
      .selectFrom('webhookEvents as event')
      .innerJoin('webhookRequests as request', 'request.seq', 'event.seq')
      .leftJoin('webhookAnswers as answer', 'answer.seq', 'event.seq')
      .selectAll('event')
      .select(['request.headers', 'request.sealedHeaders', 'request.body'])
      .select([
        'answer.headers as answerHeaders',
        'answer.sealedHeaders as answerSealed',
        'answer.body as answerBody',
      ])
      .where('event.id', '=', eventID)
      .executeTakeFirst();
    if (row?.userId !== userID) return undefined;
    const { answerHeaders: headers, answerSealed: sealedHeaders, answerBody: body } = row;
    return {
      ...toSummary(row),
      request: { headers: unpackHeaders(sealer, row), body: row.body },
      answer:
        headers !== null && body
          ? { headers: unpackHeaders(sealer, { headers, sealedHeaders }), body }
          : null,
    };
  }

  async function findEvent(userID: string, eventID: string): Promise<EventSummary | undefined> {
    const row = await db.selectFrom('webhookEvents').selectAll().where('id', '=', eventID).executeTakeFirst();
    return row?.userId === userID ? toSummary(row) : undefined;
  }

  return {
    findEvent,
    async listEvents(userID, filter, { limit, cursor }) {
      let query = selectMatching(db, userID, filter);
      if (cursor) {
        const [, receivedAt, id] = /^(\d{1,15})-([0-9a-f]{16})$/.exec(cursor) ?? [];
        if (!id)
          throw new InboxError(
            'This cursor is not from a listing. Leave it out to start from the newest event.',
          );
        // It has the event's id and not its `seq`, which would tell how many events other users have had.
        const seq = (await findEvent(userID, id))?.seq;
        query =
          seq === undefined
            ? query.where('receivedAt', '<', Number(receivedAt))
            : query.where('receivedAt', '<=', Number(receivedAt)).where(sql`"seq" + 0`, '<', seq);
      }
      // Both orders are the same, and each is that of an index.
      if (filter.state !== 'pending') query = query.orderBy('receivedAt', 'desc');
      const rows = await query
        .orderBy('seq', 'desc')
        .limit(limit + 1)
        .execute();
      const last = rows.length > limit ? rows[limit - 1] : undefined;
      return { events: rows.slice(0, limit).map(toSummary), next: last && `${last.receivedAt}-${last.id}` };
    },
    readEvent: (userID, eventID) => read(userID, eventID, sealers.headers),
    async showEvent(userID, eventID) {
      const event = await read(userID, eventID);
      if (!event) return undefined;
      const url = await db
        .selectFrom('webhookUrls')
        .select('sealedSecret')
        .where('id', '=', event.channelID)
        .executeTakeFirst();
      const secret = url && sealers.url.open(url.sealedSecret);
      if (!secret) return event;
      return {
        ...event,
        request: hide(secret, event.request),
        answer: event.answer && hide(secret, event.answer),
      };
    },
    async saveAnswer(into, { seq, userID }, answer) {
      await into.deleteFrom('webhookAnswers').where('seq', '=', seq).execute();
      if (!answer) return;
      const values = {
        seq,
        userId: userID,
        ...packHeaders(sealers.headers, answer.headers),
        body: answer.body,
      };
      await into.insertInto('webhookAnswers').values(values).execute();
    },
  };
}

/** A query has one owner's condition, the user's or the URL's, so that it can only take that one's index. */
export function selectMatching(
  db: Database,
  userID: string,
  { channelID, method, pathContains, state }: EventFilter,
) {
  let query = db.selectFrom('webhookEvents').selectAll();
  const urls = db.selectFrom('webhookUrls').select('id').where('userId', '=', userID);
  if (channelID !== undefined) query = query.where('channelId', '=', urls.where('id', '=', channelID));
  else if (state === 'pending') query = query.where('channelId', 'in', urls);
  else query = query.where('userId', '=', userID);
  if (method) query = query.where('method', '=', method);
  if (state) query = query.where('state', '=', sql.lit(state));
  // `like` has wildcards and ignores case, and `instr` is SQLite's own.
  return pathContains ? query.where(sql<boolean>`replace("path", ${pathContains}, '') <> "path"`) : query;
}

/** When the user's newest event was received, or 0. */
export async function findLastArrival(db: Database, userID: string): Promise<number> {
  const newest = await db
    .selectFrom('webhookEvents')
    .select('receivedAt')
    .where('userId', '=', userID)
    .orderBy('receivedAt', 'desc')
    .limit(1)
    .executeTakeFirst();
  return newest?.receivedAt ?? 0;
}

export function toSummary(row: Selectable<Tables['webhookEvents']>): EventSummary {
  const { seq, id, kind, replayOf, method, path, eventType, orderKey, bodyBytes, receivedAt } = row;
  const { state, attempts, nextAttemptAt, heldSince, responseStatus, latencyMs, error, deliveredAt } = row;
  return {
    ...{ seq, id, kind, replayOf, method, path, eventType, orderKey, bodyBytes, receivedAt },
    ...{ state, attempts, nextAttemptAt, heldSince, responseStatus, latencyMs, error, deliveredAt },
    userID: row.userId,
    channelID: row.channelId,
  };
}

/** Some providers repeat the URL in the body, as GitHub does in its ping, and not every reader may know it. */
function hide(secret: string, message: Message): Message {
  if (!message.body.includes(secret)) return message;
  return {
    ...message,
    body: Buffer.from(message.body.toString('latin1').replaceAll(secret, MASK), 'latin1'),
  };
}
