import { recordEvent } from '../audit/entries.js';
import { OperatorError } from '../platform/operator-error.js';
import { createID, createSecret, digest } from '../platform/secrets.js';
import type { Database, Store } from '../store/store.js';
import { OWNER_ID } from '../store/tables.js';

export const TUNNEL_TOKEN_PREFIX = 'gth_tunnel_';

export interface Tunnel {
  readonly name: string;
  readonly createdAt: number;
}

/** The service that a token stands for, and which of its tokens that is. */
export interface TunnelCredential {
  readonly name: string;
  readonly tokenID: string;
}

/** Oldest first. */
export function listTunnels(db: Database): Promise<Tunnel[]> {
  return db
    .selectFrom('tunnels')
    .select(['name', 'createdAt'])
    .orderBy('createdAt')
    .orderBy('name')
    .execute();
}

/** Returns the token, which is stored only as a hash. */
export function createTunnel(store: Store, name: string, now: number): Promise<string> {
  return store.transact(async ({ db, publish }) => {
    if (await db.selectFrom('tunnels').select('name').where('name', '=', name).executeTakeFirst())
      throw new OperatorError(`the tunnel "${name}" exists already.`);
    await db.insertInto('tunnels').values({ name, userId: OWNER_ID, createdAt: now }).execute();
    const token = TUNNEL_TOKEN_PREFIX + createSecret();
    await db
      .insertInto('tunnelTokens')
      .values({
        id: createID(8),
        tunnel: name,
        userId: OWNER_ID,
        serial: 1,
        tokenHash: digest(token),
        createdAt: now,
      })
      .execute();
    await recordEvent(db, now, { kind: 'grant', outcome: 'tunnel-created', server: name });
    await publish('tunnels-changed', name);
    return token;
  });
}

/** Undefined for a token that opens no tunnel. It rejects only if the store fails. */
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
    await recordEvent(db, now, { kind: 'revocation', outcome: 'tunnel-token-replaced', server: name });
    await publish('tunnels-changed', name);
  });
}
