// These queries record which server has each name, so that rules, pins and sign-ins never pass to another server.
import type { Database } from './store.js';

/** These stand in for a fingerprint where no entry says what runs. */
export const TUNNEL = 'tunnel';
export const INBOX = 'inbox';

/** The server that has a name, or had it last. Rules, pins and sign-ins under that name are this server's. */
export interface ServerIdentity {
  readonly name: string;
  /** A keyed hash of what its entry runs or calls. Null if that is not known. */
  readonly fingerprint: string | null;
  /** Every prefix by which a restriction may know its tools. */
  readonly prefixes: readonly string[];
  readonly hasVanished: boolean;
}

export async function listIdentities(db: Database): Promise<ServerIdentity[]> {
  const rows = await db.selectFrom('serverIdentities').selectAll().execute();
  return rows.map((row) => ({
    ...row,
    prefixes: JSON.parse(row.prefixes),
    hasVanished: row.hasVanished === 1,
  }));
}

export async function hasVanished(db: Database, name: string): Promise<boolean> {
  const rows = db.selectFrom('serverIdentities').select('hasVanished').where('name', '=', name);
  return (await rows.executeTakeFirst())?.hasVanished === 1;
}

export async function saveIdentity(db: Database, identity: ServerIdentity): Promise<void> {
  const row = {
    ...identity,
    prefixes: JSON.stringify(identity.prefixes),
    hasVanished: Number(identity.hasVanished),
  };
  await db
    .insertInto('serverIdentities')
    .values(row)
    .onConflict((conflict) => conflict.column('name').doUpdateSet(row))
    .execute();
}

export async function dropIdentity(db: Database, name: string): Promise<void> {
  await db.deleteFrom('serverIdentities').where('name', '=', name).execute();
}
