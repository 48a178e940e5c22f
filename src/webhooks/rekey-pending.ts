import { sql } from 'kysely';
import type { Database } from '../store/store.js';
import { unpackHeaders } from './headers.js';
import { findOrderKey } from './order-key.js';

/** Gives a URL's pending events the keys of a new `orderBy`, or later events would overtake them. */
export async function rekeyPending(db: Database, channelID: string, orderBy: string | null): Promise<void> {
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
    const request = await db
      .selectFrom('webhookRequests')
      .selectAll()
      .where('seq', '=', seq)
      .executeTakeFirstOrThrow();
    const orderKey = findOrderKey(orderBy, {
      headers: unpackHeaders(undefined, request),
      body: request.body,
    });
    const standing = seen.has(orderKey) ? { isHead: 0, heldSince: null, nextAttemptAt: 0 } : { isHead: 1 };
    seen.add(orderKey);
    await db
      .updateTable('webhookEvents')
      .set({ orderKey, ...standing })
      .where('seq', '=', seq)
      .execute();
  }
}
