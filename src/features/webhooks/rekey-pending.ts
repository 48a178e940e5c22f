import { sql } from 'kysely';
import type { Database } from '../../store/store.js';
import type { EventSealer } from './event-sealer.js';
import { findOrderKey } from './order-key.js';

/** An event that cannot be read keeps its sealed summary, which the old secret would still open. */
const NO_KEY = { orderDigest: '' };

/** Gives a URL's pending events the keys of a new `orderBy`, or later events would overtake them. */
export async function rekeyPending(
  db: Database,
  sealer: EventSealer,
  channelID: string,
  orderBy: string | null,
): Promise<void> {
  const pending = await db
    .selectFrom('webhookEvents')
    .select('seq')
    .where('channelId', '=', channelID)
    .where('state', '=', sql.lit('pending'))
    .orderBy('seq')
    .execute();
  const seen = new Set<string>();
  // One at a time, since each body may be large.
  for (const { seq } of pending) {
    const row = await db
      .selectFrom('webhookEvents as event')
      .innerJoin('webhookRequests as request', 'request.seq', 'event.seq')
      .selectAll('event')
      .select(['sealedHeaders', 'sealedCredentials', 'sealedBody'])
      .where('event.seq', '=', seq)
      .executeTakeFirstOrThrow();
    const event = sealer.openSummary(row);
    const orderKey = findOrderKey(orderBy, sealer.openMessage(row, 'masked'));
    const standing = seen.has(orderKey) ? { isHead: 0, heldSince: null, nextAttemptAt: 0 } : { isHead: 1 };
    seen.add(orderKey);
    await db
      .updateTable('webhookEvents')
      .set({
        ...(event.isReadable ? sealer.sealSummary(channelID, { ...event, orderKey }) : NO_KEY),
        ...standing,
      })
      .where('seq', '=', seq)
      .execute();
  }
}
