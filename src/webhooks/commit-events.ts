import { createID } from '../platform/secrets.js';
import type { Change, Database } from '../store/store.js';
import { DAY_MS, type InboxContext } from './context.js';
import { findLastArrival, toSummary } from './event-store.js';
import { packHeaders, unpackHeaders } from './headers.js';
import type { Intake, NewEvent } from './model.js';
import { publishNews } from './news.js';
import { findEventType, findOrderKey } from './order-key.js';
import { checkDoor, refuseFull, refuseUnknown } from './refusals.js';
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
  const urls = await readURLs(db, userId, arrivals);
  const usage = await readUsage(db, userId);
  let receivedAt = await findLastArrival(db, userId);
  let addedBytes = 0;
  const intakes: [A, Intake][] = [];
  const admitted = [];

  for (const arrival of arrivals) {
    const { method, path, body, replayOf = null } = arrival.event;
    const url = urls.find(({ id }) => id === arrival.channelID);
    const packed = packHeaders(context.sealers.headers, arrival.event.headers);
    const storedBytes =
      ROW_BYTES + path.length + packed.headers.length + (packed.sealedHeaders?.length ?? 0) + body.length;
    const isFull = usage.pendingBytes + addedBytes + storedBytes > config.storedBytes;
    const refusal = url && (checkDoor(url, path, config, now) ?? (isFull ? refuseFull(config) : undefined));
    if (!url || refusal) {
      intakes.push([arrival, refusal ?? refuseUnknown()]);
      continue;
    }
    addedBytes += storedBytes;
    receivedAt = Math.max(now, receivedAt, Math.min(receivedAt + 1, now + MAX_LEAD_MS));
    Object.assign(url, {
      day: today,
      dayCount: url.day === today ? url.dayCount + 1 : 1,
      lastEventAt: receivedAt,
    });
    // From the masked headers, because keys are shown.
    const orderKey = url.orderBy
      ? findOrderKey(url.orderBy, { headers: unpackHeaders(undefined, packed), body })
      : '';
    const row = {
      ...{
        id: createID(8),
        userId,
        channelId: url.id,
        method,
        path,
        replayOf,
        orderKey,
        storedBytes,
        receivedAt,
      },
      kind: replayOf === null ? ('live' as const) : ('replay' as const),
      eventType: findEventType(arrival.event),
      bodyBytes: body.length,
    };
    admitted.push({ arrival, url, row, request: { ...packed, userId, body } });
  }
  if (admitted.length === 0) return intakes;

  // Only the room for these is made here. A lowered limit is for the upkeep, which works in slices.
  await pruneOldest(db, userId, Math.min(addedBytes, usage.storedBytes + addedBytes - config.storedBytes));
  const inserted = await db
    .insertInto('webhookEvents')
    .values(admitted.map(({ row }) => row))
    .returningAll()
    .execute();
  const stored = new Map(inserted.map((row) => [row.id, toSummary(row)]));
  const requests = admitted.map(({ arrival, row, request }) => {
    const event = stored.get(row.id);
    if (!event) throw new Error('an event was not stored');
    intakes.push([arrival, { kind: 'accepted', event }]);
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
