// A login link signs one browser in to the dashboard, once.
import { createSecret, digest } from '../../platform/secrets.js';
import type { Database } from '../../store/store.js';
import type { Services } from '../services.js';

export const LOGIN_LINK_MS = 600_000;
export const SIGN_IN_PATH = '/dashboard/sign-in';

/** The secret is in the query, which the request log leaves out, and is stored only as a hash. */
export async function createLoginLink(
  db: Database,
  { origin, userID }: { origin: string; userID: string },
  now: number,
): Promise<string> {
  const secret = createSecret();
  await db
    .insertInto('loginLinks')
    .values({ secretHash: digest(secret), userId: userID, expiresAt: now + LOGIN_LINK_MS })
    .execute();
  return `${origin}${SIGN_IN_PATH}?link=${secret}`;
}

/** Finds the user whom a link would sign in, unless it is spent or expired. */
export async function findLinkUser({ store, clock }: Services, secret: string): Promise<string | undefined> {
  const link = await store.db
    .selectFrom('loginLinks')
    .select('userId')
    .where('secretHash', '=', digest(secret))
    .where('expiresAt', '>', clock.now())
    .executeTakeFirst();
  return link?.userId;
}

/** Returns the link's user to one caller only, however many race for it. */
export async function spendLoginLink(db: Database, secret: string, now: number): Promise<string | undefined> {
  const link = await db
    .deleteFrom('loginLinks')
    .where('secretHash', '=', digest(secret))
    .where('expiresAt', '>', now)
    .returning('userId')
    .executeTakeFirst();
  return link?.userId;
}
