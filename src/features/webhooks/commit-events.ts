import { findUser } from '../../access/users/user-store.js';
import { createID } from '../../platform/secrets.js';
import type { Change, Database } from '../../store/store.js';
import { DAY_MS, type InboxContext } from './context.js';
import { toSummary } from './event-sealer.js';
import { findLastArrival } from './event-store.js';
import { maskHeaders } from './headers.js';
import { mayReceive } from './may-receive.js';
import type { Intake, NewEvent } from './model.js';
import { publishNews } from './news.js';
import { findEventType, findOrderKey } from './order-key.js';
import { checkDoor, refuseFull, refuseUnknown, refuseUser } from './refusals.js';
import { pruneOldest, readUsage } from './retention.js';

export interface Arrival {
  readonly userID: string;
  readonly channelID: string;
  readonly event: NewEvent;
}

/** About what an event's rows and index entries take, so that empty events fill an inbox too. */
const ROW_BYTES = 512;
/** How far `receivedAt` may run ahead of the clock to give each event of a burst a time of its own. */
const MAX_LEAD_MS = 1000;

/** Stores or refuses each arrival, in their order. The limits are checked here, where nothing can race them. */
export async function commitEvents<A extends Arrival>(
  context: InboxContext,
  change: Change,
  arrivals: readonly A[],
): Promise<Map<A, Intake>> {
  const intakes = new Map<A, Intake>();
  for (const userID of new Set(arrivals.map((arrival) => arrival.userID))) {
    const own = arrivals.filter((arrival) => arrival.userID === userID);
    for (const [arrival, intake] of await commitForUser(context, change, userID, own))
      intakes.set(arrival, intake);
  }
  return intakes;
}

async function commitForUser<A extends Arrival>(
  context: InboxContext,
  change: Change,
  userId: string,
  arrivals: readonly A[],
): Promise<[A, Intake][]> {
  const { db } = change;
  const config = context.config();
  const now = context.clock.now();
  const today = Math.floor(now / DAY_MS);
  const sealer = context.sealers.event;
  const urls = await readURLs(db, userId, arrivals);
  if (urls.length > 0 && !mayReceive(await findUser(db, userId)))
    return arrivals.map((arrival) => [arrival, refuseUser()]);
  const usage = await readUsage(db, userId);
  let receivedAt = await findLastArrival(db, userId, now);
  let addedBytes = 0;
  const intakes: [A, Intake][] = [];
  const admitted = [];

  for (const arrival of arrivals) {
    const { method, path, headers, body, replayOf = null } = arrival.event;
    const url = urls.find(({ id }) => id === arrival.channelID);
    const refusal = url && checkDoor(url, path, config, now);
    if (!url || refusal) {
      intakes.push([arrival, refusal ?? refuseUnknown()]);
      continue;
    }
    // From the masked headers, because keys are shown.
    const orderKey = url.orderBy ? findOrderKey(url.orderBy, { headers: maskHeaders(headers), body }) : '';
    const text = { path, eventType: findEventType(arrival.event), orderKey };
    const summary = sealer.sealSummary(url.id, text);
    const request = sealer.sealMessage(arrival.event);
    const storedBytes = [summary.sealedSummary, ...Object.values(request)].reduce(
      (bytes, column) => bytes + (column?.length ?? 0),
      ROW_BYTES,
    );
    if (usage.pendingBytes + addedBytes + storedBytes > config.storedBytes) {
      intakes.push([arrival, refuseFull(config)]);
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
      isLiveAsync: arrival.event.isLiveAsync ? 1 : 0,
      bodyBytes: body.length,
    };
    admitted.push({ arrival, url, text, row, request: { ...request, userId } });
  }
  if (admitted.length === 0) return intakes;

  // Only the room for these is made here. A lowered limit is for the upkeep, which works in slices.
  await pruneOldest(db, userId, Math.min(addedBytes, usage.storedBytes + addedBytes - config.storedBytes));
  const inserted = await db
    .insertInto('webhookEvents')
    .values(admitted.map(({ row }) => row))
    .returningAll()
    .execute();
  const stored = new Map(inserted.map((row) => [row.id, row]));
  const requests = admitted.map(({ arrival, text, row, request }) => {
    const event = stored.get(row.id);
    if (!event) throw new Error('an event was not stored');
    intakes.push([arrival, { kind: 'accepted', event: toSummary(event, text) }]);
    return { ...request, seq: event.seq };
  });
  await db.insertInto('webhookRequests').values(requests).execute();
  for (const { id, day, dayCount, lastEventAt } of new Set(admitted.map(({ url }) => url))) {
    await db.updateTable('webhookUrls').set({ day, dayCount, lastEventAt }).where('id', '=', id).execute();
    await publishNews(change, 'webhook-received', { userID: userId, channelID: id });
  }
  return intakes;
}

function readURLs(db: Database, userID: string, arrivals: readonly Arrival[]) {
  return db
    .selectFrom('webhookUrls')
    .select(['id', 'orderBy', 'allowedPaths', 'day', 'dayCount', 'lastEventAt'])
    .where('id', 'in', [...new Set(arrivals.map(({ channelID }) => channelID))])
    .where('userId', '=', userID)
    .execute();
}
