// The stored tunnels and their tokens.
import { addAutomaticAskRules } from '../../access/grants/server-rules.js';
import { forgetServer } from '../../admin/server-data.js';
import { findTunnel } from '../../admin/servers/tunnels.js';
import { type NewEntry, recordEvent } from '../../audit/entries.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createID, createSecret, digest } from '../../platform/secrets.js';
import { quote } from '../../platform/text.js';
import { hasVanished, saveIdentity, TUNNEL } from '../../store/server-identities.js';
import type { Change, Database, Store } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';

const TUNNEL_TOKEN_PREFIX = 'gth_tunnel_';

const OVERLAP_MS = 24 * 3_600_000;

/** Who makes a change, for the trail. */
export interface Actor {
  readonly userID: string;
  readonly via: 'command line' | 'dashboard';
}

const AT_TERMINAL: Actor = { userID: OWNER_ID, via: 'command line' };

/** The service that a token stands for, and which of its tokens that is. */
export interface TunnelCredential {
  readonly name: string;
  readonly tokenID: string;
}

/** Returns the token, which is stored only as a hash. The caller has checked the name. */
export function createTunnel(store: Store, name: string, now: number, actor = AT_TERMINAL): Promise<string> {
  return store.transact(async (change) => {
    const { db } = change;
    if (await findTunnel(db, name))
      throw new OperatorError(
        `there is already a tunnel "${name}". Rotate its token, or choose another name.`,
      );
    await forgetServer(change, name, { wasReplaced: await hasVanished(db, name) });
    await saveIdentity(db, { name, fingerprint: TUNNEL, prefixes: [name], hasVanished: false });
    await addAutomaticAskRules(change, [name]);
    await db.insertInto('tunnels').values({ name, userId: actor.userID, createdAt: now }).execute();
    await auditAndPublish(change, now, actor, { kind: 'grant', outcome: 'tunnel created', server: name });
    return issueToken(db, { tunnel: name, userId: actor.userID, serial: 1, createdAt: now });
  });
}

/** Returns a new token. Unless `endsOldNow`, the old ones last until it first registers, and at most a day. */
export function rotateTunnel(
  store: Store,
  { name, endsOldNow }: { name: string; endsOldNow: boolean },
  now: number,
  actor = AT_TERMINAL,
): Promise<string> {
  return store.transact(async (change) => {
    const { db } = change;
    if (!(await findTunnel(db, name))) throw noSuchTunnel(name);
    const latest = await db
      .selectFrom('tunnelTokens')
      .select(['id', 'serial'])
      .where('tunnel', '=', name)
      .orderBy('serial', 'desc')
      .executeTakeFirst();
    if (endsOldNow) await db.deleteFrom('tunnelTokens').where('tunnel', '=', name).execute();
    else if (latest) {
      // Earlier ones keep their own end, so that rotating again prolongs none.
      const expiresAt = now + OVERLAP_MS;
      await db.updateTable('tunnelTokens').set({ expiresAt }).where('id', '=', latest.id).execute();
    }
    await auditAndPublish(change, now, actor, { kind: 'grant', outcome: 'tunnel rotated', server: name });
    if (endsOldNow)
      await auditAndPublish(change, now, actor, {
        kind: 'revocation',
        outcome: 'tunnel token ended',
        server: name,
      });
    const serial = (latest?.serial ?? 0) + 1;
    return issueToken(db, { tunnel: name, userId: actor.userID, serial, createdAt: now });
  });
}

/** Deletes the service, its tokens and all that was decided about it. Returns how many grants had a rule for it. */
export function revokeTunnel(store: Store, name: string, now: number, actor = AT_TERMINAL): Promise<number> {
  return store.transact(async (change) => {
    const gone = await change.db.deleteFrom('tunnels').where('name', '=', name).executeTakeFirstOrThrow();
    if (gone.numDeletedRows === 0n) throw noSuchTunnel(name);
    await auditAndPublish(change, now, actor, {
      kind: 'revocation',
      outcome: 'tunnel revoked',
      server: name,
    });
    return forgetServer(change, name);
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

/** Higher for each connection of a service, whichever replica takes it. */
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

async function issueToken(
  db: Database,
  row: { tunnel: string; userId: string; serial: number; createdAt: number },
): Promise<string> {
  const token = TUNNEL_TOKEN_PREFIX + createSecret();
  await db
    .insertInto('tunnelTokens')
    .values({ ...row, id: createID(8), tokenHash: digest(token) })
    .execute();
  return token;
}

async function auditAndPublish(
  { db, publish }: Change,
  now: number,
  { userID, via }: Actor,
  entry: NewEntry & { server: string },
): Promise<void> {
  await recordEvent(db, now, { ...entry, userId: userID, detail: `via ${via}` });
  await publish('tunnels-changed', entry.server);
}

function noSuchTunnel(name: string): OperatorError {
  return new OperatorError(
    `there is no tunnel ${quote(name)}. "gatehouse tunnels list" shows those that there are.`,
  );
}
