// This module finds the held calls and changed tools that wait for a user.
import { confinedTo, maySee, type SessionUser } from '../../../auth/login/sessions.js';
import { type HeldCall, listHeldCalls } from '../../../gateway/approvals/decisions.js';
import type { PageContext } from '../../context.js';

/** Gives the number beside "Waiting" in the navigation. */
export async function countWaiting(context: PageContext, session: SessionUser): Promise<number> {
  return (
    (await listShownApprovals(context, session)).length + (await listWaitingDigests(context, session)).length
  );
}

export async function listShownApprovals(
  { services }: PageContext,
  session: SessionUser,
): Promise<HeldCall[]> {
  const asks = await listHeldCalls(services.store.db, services.clock.now());
  return asks.filter(({ userID }) => maySee(session, userID));
}

/** Pins are the gateway's, and no member's. */
export function seesPins(session: SessionUser): boolean {
  return confinedTo(session) === undefined;
}

/** Lists one digest for each changed tool. Every page needs this, so it works out no diff. */
export async function listWaitingDigests(context: PageContext, session: SessionUser): Promise<string[]> {
  if (!seesPins(session)) return [];
  const rows = await selectWaitingPins(context).select('digest').orderBy('digest').execute();
  return rows.map(({ digest }) => digest);
}

export function selectWaitingPins({ services }: PageContext) {
  return services.store.db
    .selectFrom('pins')
    .where('commandLine', '=', services.setup.commandLine)
    .where('state', '=', 'waiting');
}
