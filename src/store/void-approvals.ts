// An approval holds only for the server and the account that it was given for. This module voids it when either
// changes.
import type { Change } from './store.js';

interface Scope {
  readonly server: string;
  readonly target?: string;
  readonly userId?: string;
  readonly grantId?: string;
}

/** Ends held calls, approvals and allowances whose server no longer leads where it did. */
export async function voidApprovals({ db, publish }: Change, scope: Scope): Promise<void> {
  await db
    .deleteFrom('allowances')
    .where((eb) => eb.and(scope))
    .execute();
  const asks = db.updateTable('asks').where((eb) => eb.and(scope));
  const open = await asks
    .set({ state: 'void', challenge: null })
    .where('state', 'in', ['waiting', 'approved'])
    .returning('id')
    .execute();
  // A call that has been sent is sent again with each round of its questions.
  await asks.set({ target: '' }).execute();
  for (const { id } of open) await publish('ask-decided', id);
}
