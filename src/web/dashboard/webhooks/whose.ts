import type { Context } from 'hono';
import { confinedTo, type Owner } from '../../../auth/owner-sessions.js';
import type { Database } from '../../../store/store.js';
import type { AppEnv } from '../../page-context.js';
import { EVENTS_PATH } from './paths.js';

/** The users whose URLs the overview lists, the signed-in one first if they have any. Never empty. */
export async function listShownUsers(db: Database, owner: Owner): Promise<string[]> {
  if (confinedTo(owner) !== undefined) return [owner.userID];
  const rows = await db.selectFrom('webhookUrls').select('userId').distinct().orderBy('userId').execute();
  const holders = rows.map(({ userId }) => userId);
  const others = holders.filter((userID) => userID !== owner.userID);
  return holders.length === 0 || holders.includes(owner.userID) ? [owner.userID, ...others] : others;
}

/** The user in whose name the inbox is asked for the URL or event in the path. A member only ever asks in their own. */
export async function findHolder(c: Context<AppEnv>, db: Database, owner: Owner): Promise<string> {
  const id = c.req.param('id');
  if (id === undefined || confinedTo(owner) !== undefined) return owner.userID;
  const table = c.req.path.startsWith(`${EVENTS_PATH}/`) ? 'webhookEvents' : 'webhookUrls';
  const row = await db.selectFrom(table).select('userId').where('id', '=', id).executeTakeFirst();
  return row?.userId ?? owner.userID;
}
