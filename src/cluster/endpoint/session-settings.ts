// These queries store the log level and the subscriptions of each legacy session.
import type { Database } from '../../store/store.js';

/** What a legacy client has asked for in its session. */
export interface SessionSettings {
  readonly logLevel: string | undefined;
  readonly uris: readonly string[];
}

export interface SessionKey {
  readonly grantID: string;
  /** Undefined for a client without a session, which has its grant's. */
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

/** As many as a lone gateway keeps: those that are idle, and as many again for those with a stream. */
const SESSIONS_PER_GRANT = 512;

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

/** False if `change` declines, by returning undefined. */
export function changeSessionSettings(
  db: Database,
  key: SessionKey & { readonly userID: string },
  now: number,
  change: (wishes: SessionSettings) => SessionSettings | undefined,
): Promise<boolean> {
  return db.transaction().execute(async (transaction) => {
    const before = await findSessionSettings(transaction, key);
    const wishes = change(before ?? { logLevel: undefined, uris: [] });
    if (!wishes) return false;
    const values = { logLevel: wishes.logLevel ?? null, uris: JSON.stringify(wishes.uris), usedAt: now };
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
