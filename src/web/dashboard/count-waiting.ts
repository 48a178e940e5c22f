import { confinedTo, maySee, type Owner } from '../../auth/owner-sessions.js';
import { type Ask, listAsks } from '../../gateway/asks/ask-store.js';
import type { PageContext } from '../page-context.js';

/** The number beside "Waiting" in the navigation. */
export async function countWaiting(context: PageContext, owner: Owner): Promise<number> {
  return (await listShownAsks(context, owner)).length + (await listWaitingDigests(context, owner)).length;
}

/** Without their arguments. */
export async function listShownAsks({ auth }: PageContext, owner: Owner): Promise<Ask[]> {
  const asks = await listAsks(auth.store.db, undefined, auth.clock.now());
  return asks.filter(({ userID }) => maySee(owner, userID));
}

/** Pins are the gateway's, and no member's. */
export function seesPins(owner: Owner): boolean {
  return confinedTo(owner) === undefined;
}

/** One for each changed tool. Every page needs this, so it works out no diff. */
export async function listWaitingDigests(context: PageContext, owner: Owner): Promise<string[]> {
  if (!seesPins(owner)) return [];
  const rows = await selectWaitingPins(context).select('digest').orderBy('digest').execute();
  return rows.map(({ digest }) => digest);
}

export function selectWaitingPins({ auth }: PageContext) {
  return auth.store.db
    .selectFrom('pins')
    .where('commandLine', '=', auth.setup.commandLine)
    .where('state', '=', 'waiting');
}
