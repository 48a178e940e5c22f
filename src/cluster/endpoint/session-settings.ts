// These queries store the log level and the subscriptions of each legacy session.
import { type Caller, sessionIDOf } from '../../endpoint/sessions.js';
import type { Database } from '../../store/store.js';

/** What a legacy client has asked for in its session. */
export interface SessionSettings {
  readonly logLevel: string | undefined;
  readonly uris: readonly string[];
}

export interface SessionKey {
  readonly grantID: string;
  /** This is undefined for a client without a session at `/mcp`. */
  readonly sessionID: string | undefined;
}

type SessionTables = {
  sessionWishes: {
    grantId: string;
    sessionId: string;
    userId: string;
    logLevel: string | null;
    uris: string;
    usedAt: number;
  };
};

/** A lone gateway keeps as many: 256 that are idle, and as many again that have a stream. */
const SESSIONS_PER_GRANT = 512;

export const keyOf = (caller: Caller): SessionKey => ({
  grantID: caller.grant.id,
  sessionID: sessionIDOf(caller),
});

const widen = (db: Database) => db.withTables<SessionTables>();

export async function findSessionSettings(
  db: Database,
  key: SessionKey,
): Promise<SessionSettings | undefined> {
  const row = await widen(db)
    .selectFrom('sessionWishes')
    .select(['logLevel', 'uris'])
    .where('grantId', '=', key.grantID)
    .where('sessionId', '=', key.sessionID ?? '')
    .executeTakeFirst();
  return row && { logLevel: row.logLevel ?? undefined, uris: JSON.parse(row.uris) };
}

/** Resolves to false if `change` declines by returning undefined. */
export function changeSessionSettings(
  db: Database,
  key: SessionKey & { readonly userID: string },
  now: number,
  change: (settings: SessionSettings) => SessionSettings | undefined,
): Promise<boolean> {
  return db.transaction().execute(async (transaction) => {
    const before = await findSessionSettings(transaction, key);
    const settings = change(before ?? { logLevel: undefined, uris: [] });
    if (!settings) return false;
    const values = { logLevel: settings.logLevel ?? null, uris: JSON.stringify(settings.uris), usedAt: now };
    if (!before) await makeRoom(transaction, key.grantID);
    await widen(transaction)
      .insertInto('sessionWishes')
      .values({ grantId: key.grantID, sessionId: key.sessionID ?? '', userId: key.userID, ...values })
      .onConflict((conflict) => conflict.columns(['grantId', 'sessionId']).doUpdateSet(values))
      .execute();
    return true;
  });
}

export async function deleteSessionSettings(
  db: Database,
  { grantID, sessionID = '' }: SessionKey,
): Promise<void> {
  await widen(db)
    .deleteFrom('sessionWishes')
    .where('grantId', '=', grantID)
    .where('sessionId', '=', sessionID)
    .execute();
}

/** Notes that these sessions are in use, and drops those that no replica has used since `before`. */
export async function pruneSessionSettings(
  db: Database,
  used: readonly SessionKey[],
  { now, before }: { now: number; before: number },
): Promise<void> {
  for (const { grantID, sessionID = '' } of used) {
    await widen(db)
      .updateTable('sessionWishes')
      .set({ usedAt: now })
      .where('grantId', '=', grantID)
      .where('sessionId', '=', sessionID)
      .execute();
  }
  await widen(db).deleteFrom('sessionWishes').where('usedAt', '<', before).execute();
}

async function makeRoom(db: Database, grantID: string): Promise<void> {
  const oldest = widen(db)
    .selectFrom('sessionWishes')
    .select('sessionId')
    .where('grantId', '=', grantID)
    .orderBy('usedAt', 'desc')
    .offset(SESSIONS_PER_GRANT - 1);
  await widen(db)
    .deleteFrom('sessionWishes')
    .where('grantId', '=', grantID)
    .where('sessionId', 'in', oldest)
    .execute();
}
