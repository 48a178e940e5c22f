// The intake checks incoming events against their limits, and commits them in batches.

import { findUser } from '../../../access/users/user-store.js';
import { DAY_MS } from '../../../platform/clock.js';
import { createID } from '../../../platform/secrets.js';
import type { Change, Database } from '../../../store/store.js';
import { publishChange } from './change-feed.js';
import { toSummary } from './event-sealer.js';
import { findLastArrival } from './event-store.js';
import { dropOwnCookies, maskHeaders } from './headers.js';
import type { Inbox, InboxContext } from './inbox.js';
import {
  checkHead,
  checkIntakePolicy,
  mayReceive,
  refuseFull,
  refuseLarge,
  refuseUnknown,
  refuseUser,
} from './intake-policy.js';
import type { IntakeResult, NewEvent } from './model.js';
import { findEventType, findOrderKey } from './order-key.js';
import { pruneOldest, readUsage } from './retention.js';

/** A commit holds the process up, so each is kept short. */
const BATCH_EVENTS = 256;
const BATCH_BYTES = 4 * 1024 * 1024;

interface QueuedEvent {
  readonly userID: string;
  readonly channelID: string;
  readonly event: NewEvent;
  resolve(result: IntakeResult): void;
  reject(error: unknown): void;
}

/** Events that arrive together share a commit, and so one wait for the disk. */
export function createIntake(context: InboxContext): Inbox['accept'] {
  const queue: QueuedEvent[] = [];
  let isCommitting = false;

  async function commitNext(): Promise<void> {
    const batch = queue.splice(0, countFitting(queue));
    try {
      const results = await context.store.transact((change) => commitEvents(context, change, batch));
      for (const [incoming, result] of results) incoming.resolve(result);
    } catch (error) {
      for (const incoming of batch) incoming.reject(error);
    }
    isCommitting = queue.length > 0;
    if (isCommitting) setImmediate(commitNext);
  }

  return async (userID, channelID, event) => {
    const config = context.config();
    const refusal = checkHead(event) ?? (event.body.length > config.bodyBytes && refuseLarge(config));
    if (refusal) return refusal;
    return new Promise((resolve, reject) => {
      queue.push({
        userID,
        channelID,
        event: { ...event, headers: dropOwnCookies(event.headers) },
        resolve,
        reject,
      });
      if (!isCommitting) setImmediate(commitNext);
      isCommitting = true;
    });
  };
}

function countFitting(queue: readonly QueuedEvent[]): number {
  let bytes = 0;
  const last = queue.findIndex(({ event }, place) => {
    bytes += event.body.length;
    return bytes >= BATCH_BYTES || place + 1 === BATCH_EVENTS;
  });
  return last === -1 ? queue.length : last + 1;
}

/** About what an event's rows and index entries take, so that empty events fill an inbox too. */
const ROW_BYTES = 512;
/** How far `receivedAt` may run ahead of the clock to give each event of a burst a time of its own. */
const MAX_LEAD_MS = 1000;

/** Stores or refuses each event, in order. The limits are checked here, where nothing can race them. */
async function commitEvents(
  context: InboxContext,
  change: Change,
  batch: readonly QueuedEvent[],
): Promise<[QueuedEvent, IntakeResult][]> {
  const results: [QueuedEvent, IntakeResult][] = [];
  for (const userID of new Set(batch.map((incoming) => incoming.userID))) {
    const own = batch.filter((incoming) => incoming.userID === userID);
    results.push(...(await commitForUser(context, change, userID, own)));
  }
  return results;
}

async function commitForUser(
  context: InboxContext,
  change: Change,
  userId: string,
  batch: readonly QueuedEvent[],
): Promise<[QueuedEvent, IntakeResult][]> {
  const { db } = change;
  const config = context.config();
  const now = context.clock.now();
  const today = Math.floor(now / DAY_MS);
  const sealer = context.sealers.event;
  const urls = await readURLs(db, userId, batch);
  if (urls.length > 0 && !mayReceive(await findUser(db, userId), context.profiles()))
    return batch.map((incoming) => [incoming, refuseUser()]);
  const usage = await readUsage(db, userId);
  let receivedAt = await findLastArrival(db, userId, now);
  let addedBytes = 0;
  const results: [QueuedEvent, IntakeResult][] = [];
  const admitted = [];

  for (const incoming of batch) {
    const { method, path, headers, body, replayOf = null } = incoming.event;
    const url = urls.find(({ id }) => id === incoming.channelID);
    const refusal = url && checkIntakePolicy(url, path, config, now);
    if (!url || refusal) {
      results.push([incoming, refusal ?? refuseUnknown()]);
      continue;
    }
    // The key is read from the masked headers, because keys are shown.
    const orderKey = url.orderBy ? findOrderKey(url.orderBy, { headers: maskHeaders(headers), body }) : '';
    const text = { path, eventType: findEventType(incoming.event), orderKey };
    const summary = sealer.sealSummary(url.id, text);
    const request = sealer.sealMessage(incoming.event);
    const storedBytes = [summary.sealedSummary, ...Object.values(request)].reduce(
      (bytes, column) => bytes + (column?.length ?? 0),
      ROW_BYTES,
    );
    if (usage.pendingBytes + addedBytes + storedBytes > config.storedBytes) {
      results.push([incoming, refuseFull(config)]);
      continue;
    }
    addedBytes += storedBytes;
    receivedAt = Math.max(now, receivedAt, Math.min(receivedAt + 1, now + MAX_LEAD_MS));
    Object.assign(url, {
      day: today,
      dayCount: url.day === today ? url.dayCount + 1 : 1,
      lastEventAt: receivedAt,
    });
    const row = {
      ...{ id: createID(8), userId, channelId: url.id, method, replayOf, storedBytes, receivedAt },
      ...summary,
      kind: replayOf === null ? ('live' as const) : ('replay' as const),
      isLiveAsync: incoming.event.isLiveAsync ? 1 : 0,
      bodyBytes: body.length,
    };
    admitted.push({ incoming, url, text, row, request: { ...request, userId } });
  }
  if (admitted.length === 0) return results;

  // This frees only the room that these events need. The upkeep, which works in slices, applies a lowered limit.
  await pruneOldest(db, userId, Math.min(addedBytes, usage.storedBytes + addedBytes - config.storedBytes));
  const inserted = await db
    .insertInto('webhookEvents')
    .values(admitted.map(({ row }) => row))
    .returningAll()
    .execute();
  const stored = new Map(inserted.map((row) => [row.id, row]));
  const requests = admitted.map(({ incoming, text, row, request }) => {
    const event = stored.get(row.id);
    if (!event) throw new Error('an event was not stored');
    results.push([incoming, { kind: 'accepted', event: toSummary(event, text) }]);
    return { ...request, seq: event.seq };
  });
  await db.insertInto('webhookRequests').values(requests).execute();
  for (const { id, day, dayCount, lastEventAt } of new Set(admitted.map(({ url }) => url))) {
    await db.updateTable('webhookUrls').set({ day, dayCount, lastEventAt }).where('id', '=', id).execute();
    await publishChange(change, 'webhook-received', { userID: userId, channelID: id });
  }
  return results;
}

function readURLs(db: Database, userID: string, batch: readonly QueuedEvent[]) {
  return db
    .selectFrom('webhookUrls')
    .select(['id', 'orderBy', 'allowedPaths', 'day', 'dayCount', 'lastEventAt'])
    .where('id', 'in', [...new Set(batch.map(({ channelID }) => channelID))])
    .where('userId', '=', userID)
    .execute();
}
