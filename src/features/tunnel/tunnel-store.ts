// The stored tunnels and their tokens.
import { recordEvent } from '../../audit/entries.js';
import { digest } from '../../platform/secrets.js';
import type { Database, Store } from '../../store/store.js';

/** The service that a token stands for, and which of its tokens that is. */
interface TunnelCredential {
  readonly name: string;
  readonly tokenID: string;
}

/** Resolves to undefined for a token that opens no tunnel. It rejects only if the store fails. */
export async function checkTunnelToken(
  store: Store,
  token: string,
  now: number,
): Promise<TunnelCredential | undefined> {
  const row = await store.db
    .selectFrom('tunnelTokens')
    .select(['id', 'tunnel', 'expiresAt'])
    .where('tokenHash', '=', digest(token))
    .executeTakeFirst();
  return row && (row.expiresAt ?? Infinity) > now ? { name: row.tunnel, tokenID: row.id } : undefined;
}

/** The tokens whose sockets may stay open. Expired ones are among them, since expiry counts only at an upgrade. */
export async function listLiveTokenIDs(db: Database, name: string): Promise<string[]> {
  const rows = await db.selectFrom('tunnelTokens').select('id').where('tunnel', '=', name).execute();
  return rows.map(({ id }) => id);
}

/** Returns a higher number for each connection of a service, whichever replica takes it. */
export async function numberConnection(db: Database, name: string): Promise<number> {
  const row = await db
    .withTables<{ tunnels: { connections: number } }>()
    .updateTable('tunnels')
    .set((eb) => ({ connections: eb('connections', '+', 1) }))
    .where('name', '=', name)
    .returning('connections')
    .executeTakeFirst();
  return row?.connections ?? 0;
}

/** A token that has registered ends those that it replaced. Usually there are none, and nothing is written. */
export async function noteTunnelRegistered(
  store: Store,
  { name, tokenID }: TunnelCredential,
  now: number,
): Promise<void> {
  const tokens = await store.db
    .selectFrom('tunnelTokens')
    .select(['id', 'serial'])
    .where('tunnel', '=', name)
    .execute();
  const serial = tokens.find(({ id }) => id === tokenID)?.serial ?? 0;
  const replaced = tokens.filter((token) => token.serial < serial).map(({ id }) => id);
  if (replaced.length === 0) return;
  await store.transact(async ({ db, publish }) => {
    const ended = await db.deleteFrom('tunnelTokens').where('id', 'in', replaced).executeTakeFirstOrThrow();
    if (ended.numDeletedRows === 0n) return;
    const detail = 'a newer one has registered';
    await recordEvent(db, now, { kind: 'revocation', outcome: 'tunnel token ended', server: name, detail });
    await publish('tunnels-changed', name);
  });
}
