// This module finds out whose webhook URLs and events a page is about.
import type { Context } from 'hono';
import { confinedTo, type SessionUser } from '../../../auth/login/sessions.js';
import type { Database } from '../../../store/store.js';
import type { AppEnv } from '../../../web/context.js';
import { EVENTS_PATH } from './paths.js';

/** Lists the users whose URLs the overview shows, the signed-in one first if they have any. It is never empty. */
export async function listShownUsers(db: Database, session: SessionUser): Promise<string[]> {
  if (confinedTo(session) !== undefined) return [session.userID];
  const rows = await db.selectFrom('webhookUrls').select('userId').distinct().orderBy('userId').execute();
  const holders = rows.map(({ userId }) => userId);
  const others = holders.filter((userID) => userID !== session.userID);
  return holders.length === 0 || holders.includes(session.userID) ? [session.userID, ...others] : others;
}

/** Finds the user in whose name the inbox is asked for the URL or event in the path. For a member, it is the member. */
export async function findOwnerOfPath(
  c: Context<AppEnv>,
  db: Database,
  session: SessionUser,
): Promise<string> {
  const id = c.req.param('id');
  if (id === undefined || confinedTo(session) !== undefined) return session.userID;
  const table = c.req.path.startsWith(`${EVENTS_PATH}/`) ? 'webhookEvents' : 'webhookUrls';
  const row = await db.selectFrom(table).select('userId').where('id', '=', id).executeTakeFirst();
  return row?.userId ?? session.userID;
}
