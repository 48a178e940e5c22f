import type { Owner } from '../../auth/owner-sessions.js';
import { listAsks } from '../../gateway/asks/ask-store.js';
import type { PageContext } from '../page-context.js';

/** The number beside "Waiting" in the navigation. */
export async function countWaiting(context: PageContext, owner: Owner): Promise<number> {
  const asks = await listAsks(context.auth.store.db, undefined, context.auth.clock.now());
  return (
    asks.filter(({ userID }) => userID === owner.userID).length + (await listWaitingDigests(context)).length
  );
}

/** One for each changed tool. Every page needs this, so it works out no diff. */
export async function listWaitingDigests(context: PageContext): Promise<string[]> {
  const rows = await selectWaitingPins(context).select('digest').orderBy('digest').execute();
  return rows.map(({ digest }) => digest);
}

export function selectWaitingPins({ auth }: PageContext) {
  return auth.store.db
    .selectFrom('pins')
    .where('commandLine', '=', auth.setup.commandLine)
    .where('state', '=', 'waiting');
}
