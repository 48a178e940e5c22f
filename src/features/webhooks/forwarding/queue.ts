// The queries that treat a URL's pending events as one queue for each ordering key.

import { sql } from 'kysely';
import { quote } from '../../../platform/text.js';
import type { Database, Store } from '../../../store/store.js';
import { publishChange } from '../inbox/change-feed.js';
import type { Inbox } from '../inbox/inbox.js';
import type { EventSummary, Message } from '../inbox/model.js';
import type { AttemptID } from './delivery.js';
import { ForwardingRefusal, type Hold } from './forwarding.js';
import type { Verdict } from './retry-policy.js';

/** The oldest pending event of each ordering key. No other may be delivered. */
function selectHeads(db: Database) {
  return db.selectFrom('webhookEvents').where('isHead', '=', sql.lit(1));
}

/** Finds the oldest head that is not waiting for a retry. */
export function findFresh(db: Database, channelID: string) {
  const heads = selectHeads(db).select(['id', 'bodyBytes']).where('channelId', '=', channelID);
  return heads.where('nextAttemptAt', '=', 0).orderBy('seq').limit(1).executeTakeFirst();
}

/** The held head whose turn comes first. */
export function findNextRetry(db: Database, channelID: string) {
  const heads = selectHeads(db)
    .select(['id', 'bodyBytes', 'nextAttemptAt'])
    .where('channelId', '=', channelID);
  return heads.where('nextAttemptAt', '>', 0).orderBy('nextAttemptAt').limit(1).executeTakeFirst();
}

export async function isUnrecorded(db: Database, channelID: string, { eventID, attempts }: AttemptID) {
  const event = await db
    .selectFrom('webhookEvents')
    .select(['channelId', 'state', 'attempts'])
    .where('id', '=', eventID)
    .executeTakeFirst();
  return event?.channelId === channelID && event.state === 'pending' && event.attempts === attempts;
}

/** Does nothing if the event has meanwhile been skipped, deleted or tried by another. */
export function recordVerdict(
  store: Store,
  inbox: Inbox,
  event: EventSummary,
  verdict: Verdict,
  answer: Message | null,
): Promise<void> {
  return store.transact(async (change) => {
    const { db } = change;
    const { numUpdatedRows } = await db
      .updateTable('webhookEvents')
      .set(verdict)
      .where('seq', '=', event.seq)
      .where('state', '=', 'pending')
      .where('attempts', '=', event.attempts)
      .executeTakeFirst();
    if (numUpdatedRows === 0n) return;
    await inbox.saveAnswer(db, event, answer);
    await publishChange(change, 'webhook-settled', {
      userID: event.userID,
      channelID: event.channelID,
      eventID: event.id,
    });
  });
}

export function skipEvent(store: Store, userID: string, eventID: string): Promise<void> {
  return store.transact(async (change) => {
    const { db } = change;
    const event = await db
      .selectFrom('webhookEvents')
      .select(['seq', 'channelId', 'state'])
      .where('id', '=', eventID)
      .where('userId', '=', userID)
      .executeTakeFirst();
    if (!event) throw new ForwardingRefusal('Event not found');
    if (event.state !== 'pending')
      throw new ForwardingRefusal(`Event ${quote(eventID)} is already ${event.state}, and holds nothing up.`);
    await db
      .updateTable('webhookEvents')
      .set({ state: 'skipped', heldSince: null, nextAttemptAt: 0 })
      .where('seq', '=', event.seq)
      .execute();
    await publishChange(change, 'webhook-settled', { userID, channelID: event.channelId, eventID });
  });
}

export async function listHolds(inbox: Inbox, userID: string, channelID?: string): Promise<Hold[]> {
  return (await inbox.listHeld(userID, channelID)).map((event) => ({
    channelId: event.channelID,
    ...nameEvent(event),
    eventId: event.id,
    ...(event.responseStatus !== null && { httpStatus: event.responseStatus }),
    attempts: Math.max(event.attempts, 1),
    lastError: describeFailure(event),
    since: new Date(event.heldSince ?? 0).toISOString(),
  }));
}

export function nameEvent(
  event: Pick<EventSummary, 'channelID' | 'orderKey' | 'eventType' | 'method' | 'path'>,
) {
  return {
    sessionId: event.orderKey || event.channelID,
    event: event.eventType ?? `${event.method} ${event.path.replace(/\?.*/s, '').slice(0, 200)}`,
  };
}

export function describeFailure({
  responseStatus,
  error,
}: Pick<Verdict, 'responseStatus' | 'error'>): string {
  return responseStatus ? `HTTP ${responseStatus}` : (error ?? 'no answer');
}
