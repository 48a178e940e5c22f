// A suspension stops a user's grants, sessions and tunnel tokens without deleting them, until the identity provider
// confirms the user again.
import { recordEvent } from '../../audit/entries.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Change } from '../../store/store.js';
import type { Suspension } from '../../store/tables.js';
import { listGrantIDs } from '../grants/ceilings.js';
import { listTunnelsKnownTo } from './user-data.js';

const SIGN_IN = 'They can restore it by signing in to the dashboard through the provider.';

const EXPLANATIONS: Record<Suspension, string> = {
  'not allowed': 'sso.allow does not cover them. An admin can change that in the config.',
  refused: `the identity provider no longer confirms them. ${SIGN_IN}`,
  'sign-in due': `they have not signed in through the identity provider for too long. ${SIGN_IN}`,
  unconfirmed:
    'the identity provider has given no usable answer about them for too long. It resumes with the next one.',
};

export class UserSuspended extends OperatorError {
  constructor(userID: string, suspension: Suspension) {
    super(explainSuspension(userID, suspension));
  }
}

export function explainSuspension(userID: string, suspension: Suspension): string {
  return `The access of ${userID} is suspended, because ${EXPLANATIONS[suspension]}`;
}

/** Stops a user's grants, sessions and tunnel tokens, or with null lets them work again. Nothing is deleted. */
export async function setSuspension(
  { db, publish }: Change,
  userID: string,
  suspension: Suspension | null,
  now: number,
): Promise<void> {
  const user = await db.selectFrom('user').select('suspension').where('id', '=', userID).executeTakeFirst();
  if (!user || user.suspension === suspension) return;
  await db.updateTable('user').set({ suspension }).where('id', '=', userID).execute();
  const outcome = suspension ? 'user suspended' : 'user resumed';
  await recordEvent(db, now, { kind: 'sign-in', outcome, userId: userID, detail: suspension });
  if (!suspension) return;
  // The subscribers close what is open, and store nothing.
  for (const id of await listGrantIDs(db, userID)) await publish('grant-ended', id);
  for (const name of await listTunnelsKnownTo(db, userID)) await publish('tunnels-changed', name);
}
