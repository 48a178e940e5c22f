// This module records that a user has linked their own account at a remote server, and unlinks one.
import type { QueryContext } from '../../admin/context.js';
import { recordEvent } from '../../audit/entries.js';
import { dropLink } from '../../upstreams/http/oauth/credential-store.js';

export function auditLinkedAccount(
  { store, clock }: QueryContext,
  userID: string | undefined,
  server: string,
): Promise<void> {
  return recordEvent(store.db, clock.now(), { kind: 'sign-in', outcome: 'linked', userId: userID, server });
}

/** Returns false if the user had no account linked there. */
export function unlinkAccount(
  { store, clock }: QueryContext,
  userID: string,
  server: string,
): Promise<boolean> {
  return store.transact(async (change) => {
    if (!(await dropLink(change, userID, server))) return false;
    await recordEvent(change.db, clock.now(), {
      kind: 'sign-in',
      outcome: 'unlinked',
      userId: userID,
      server,
    });
    return true;
  });
}
