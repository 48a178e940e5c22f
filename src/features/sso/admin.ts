// This module has the operations that the pages and the commands perform on users' links to the identity provider.
// Each change is one transaction.
import type { User } from '../../access/users/user.js';
import type { QueryContext } from '../../admin/context.js';
import type { SSOConfig } from '../../config/sso.js';
import { admitPerson, detachUser, findLink, linkPerson, unlinkUser, type Verdict } from './accounts.js';
import { findConfirmation, type Identity } from './confirmations.js';
import { recordRefusal } from './refusal-audit.js';

export function signInPerson(
  { store, clock }: QueryContext,
  sso: SSOConfig,
  identity: Identity,
): Promise<Verdict> {
  return store.transact((change) => admitPerson(change, sso, identity, clock.now()));
}

export function linkProvider(
  { store, clock }: QueryContext,
  sso: SSOConfig,
  link: Identity & { userID: string },
): Promise<Verdict> {
  return store.transact((change) => linkPerson(change, sso, link, clock.now()));
}

/** Returns false if the user had no link. */
export function unlinkProvider(
  { store, clock }: QueryContext,
  sso: SSOConfig,
  userID: string,
): Promise<boolean> {
  return store.transact((change) => unlinkUser(change, sso, userID, clock.now()));
}

/** Makes a user independent of every identity provider. */
export function detachFromProviders({ store, clock }: QueryContext, userID: string): Promise<User> {
  return store.transact((change) => detachUser(change, userID, clock.now()));
}

export function auditUntrustedAnswer({ store, clock }: QueryContext, reason: string): Promise<void> {
  return store.transact(({ db }) =>
    recordRefusal(db, { userID: undefined, name: undefined, reason }, clock.now()),
  );
}

export function findProviderLink({ store }: QueryContext, sso: SSOConfig, userID: string) {
  return findLink(store.db, sso, userID);
}

export async function lacksRefreshToken({ store }: QueryContext, userID: string): Promise<boolean> {
  return (await findConfirmation(store.db, userID))?.refreshToken === null;
}
