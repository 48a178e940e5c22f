import { sql } from 'kysely';
import type { Database } from '../../store/store.js';
import { CLOCK_SKEW_MS } from '../../store/time-bounds.js';
import type { InboxContext } from './context.js';
import { type EventRange, findEvents } from './find-events.js';
import { MASK } from './headers.js';
import type { Inbox } from './inbox.js';
import { type EventSummary, InboxError, type Message, type WebhookEvent } from './model.js';

type EventStore = Pick<
  Inbox,
  'findEvent' | 'listEvents' | 'listHeld' | 'readEvent' | 'showEvent' | 'saveAnswer'
>;

const MAX_HELD_LISTED = 200;

export function createEventStore(context: InboxContext): EventStore {
  const {
    store: { db },
    sealers,
  } = context;

  /** One query, so that a status is never paired with the body of another attempt. */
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

/** Some providers repeat the URL in the body, as GitHub does in its ping, and not every reader may know it. */
function hide(secret: string, message: Message): Message {
  if (!message.body.includes(secret)) return message;
  return {
    ...message,
    body: Buffer.from(message.body.toString('latin1').replaceAll(secret, MASK), 'latin1'),
  };
}
