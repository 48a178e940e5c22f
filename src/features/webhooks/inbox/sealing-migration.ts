// Finishes the migration `sealed-events`. This part needs the keyring, so it cannot be written in SQL.
import { messageOf } from '../../../platform/operator-error.js';
import type { Output } from '../../../platform/output.js';
import type { Keyring } from '../../../store/keyring.js';
import { scrubTables } from '../../../store/maintenance.js';
import { findSetting } from '../../../store/settings.js';
import type { Database, Store } from '../../../store/store.js';
import { EventSealer } from './event-sealer.js';
import { unpackHeaders } from './headers.js';

interface Options {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly output: Output;
  readonly databaseUrl: string | undefined;
}

const MESSAGE_TABLES = ['webhookRequests', 'webhookAnswers'] as const;
const SLICE_EVENTS = 200;
const SLICE_BYTES = 8 * 1024 * 1024;

/**
 * Encrypts the events that were stored in the clear before the migration `sealed-events`. Each slice is one
 * transaction, so a start that is interrupted loses nothing, and replicas that start together share the work.
 */
export async function sealStoredEvents({ store, keyring, output, databaseUrl }: Options): Promise<void> {
  const { db } = store;
  output.say('gatehouse: encrypting the stored webhook events, which happens once');
  let last: number | undefined = 0;
  while (last !== undefined) {
    const after: number = last;
    last = await db.transaction().execute((transaction) => sealSlice(transaction, keyring, after));
  }

  async function scrub(): Promise<void> {
    if (!(await findSetting(db, 'hasPlainEvents'))) return;
    await scrubTables(db, databaseUrl, ['webhookEvents', ...MESSAGE_TABLES]);
    await db.deleteFrom('settings').where('key', '=', 'hasPlainEvents').execute();
  }
  await store.withLock('scrub webhook events', scrub).catch((error) => {
    output.warn(
      `the database's free space may still hold webhook events in the clear, because rewriting it failed ` +
        `(${messageOf(error)}). It needs room for a copy of itself, and is tried again at the next start.`,
    );
  });
}

/** Returns the last event that it sealed, or undefined if none was left. */
async function sealSlice(db: Database, keyring: Keyring, after: number): Promise<number | undefined> {
  const sealer = new EventSealer(keyring);
  const credentials = keyring.sealer('webhook-headers');
  const plain = await db
    .selectFrom('webhookEvents')
    .selectAll()
    .where('seq', '>', after)
    .where('pathDigest', '=', '')
    .orderBy('seq')
    .limit(SLICE_EVENTS)
    .execute();
  let bytes = 0;
  const events = plain.filter(({ storedBytes }, place) => {
    bytes += storedBytes;
    return place === 0 || bytes <= SLICE_BYTES;
  });
  if (events.length === 0) return undefined;

  const seqs = events.map(({ seq }) => seq);
  for (const table of MESSAGE_TABLES) {
    // Deleting and inserting runs the triggers that count an answer's bytes.
    const rows = await db.deleteFrom(table).where('seq', 'in', seqs).returningAll().execute();
    const sealed = rows.map(({ seq, userId, sealedHeaders, sealedCredentials, sealedBody: body }) => {
      const headers = unpackHeaders(credentials, { headers: sealedHeaders, sealedCredentials });
      return { seq, userId, ...sealer.sealMessage({ headers, body }) };
    });
    if (sealed.length > 0) await db.insertInto(table).values(sealed).execute();
  }
  const sealed = events.map((event) => {
    const [path, eventType, orderKey] = JSON.parse(event.sealedSummary);
    return { ...event, ...sealer.sealSummary(event.channelId, { path, eventType, orderKey }) };
  });
  // Every row conflicts, which makes this one update with other values for each.
  await db
    .insertInto('webhookEvents')
    .values(sealed)
    .onConflict((conflict) =>
      conflict.column('seq').doUpdateSet(({ ref }) => ({
        sealedSummary: ref('excluded.sealedSummary'),
        pathDigest: ref('excluded.pathDigest'),
        orderDigest: ref('excluded.orderDigest'),
      })),
    )
    .execute();
  return seqs.at(-1);
}
