// This module lists and decides the calls that are held for approval. The decision itself is recorded in
// gateway/approvals, because a client's device can decide a call too.
import { findGrant } from '../access/grants/grant-store.js';
import { maySee, type Viewpoint } from '../access/users/levels.js';
import {
  type Decision,
  decideHeldCall,
  type HeldCall,
  type HeldCallWithArguments,
  listHeldCalls,
  readArguments,
} from '../gateway/approvals/decisions.js';
import type { Keyring } from '../store/keyring.js';
import type { AdminContext, QueryContext } from './context.js';
import { findKeyring, type Installation } from './installation.js';

/** Lists the waiting calls that this user may see, oldest first. */
export async function listVisibleHeldCalls(
  { store, clock }: QueryContext,
  viewpoint: Viewpoint,
): Promise<HeldCall[]> {
  return (await listHeldCalls(store.db, clock.now())).filter(({ userID }) => maySee(viewpoint, userID));
}

/** Finds a call in any state, with its arguments, if this user may see it. */
export async function findVisibleHeldCall(
  { store, clock, keyring }: QueryContext & { readonly keyring: Keyring },
  viewpoint: Viewpoint,
  id: string,
): Promise<HeldCallWithArguments | undefined> {
  const [call] = await listHeldCalls(store.db, clock.now(), id);
  return call && maySee(viewpoint, call.userID) ? readArguments(store.db, keyring, call) : undefined;
}

export function findGrantOfCall({ store }: QueryContext, { grantID }: HeldCall) {
  return findGrant(store.db, grantID);
}

/** Lists every waiting call. Arguments can be as large as a request, so each call's are read only on demand. */
export async function listWaitingCalls(
  installation: Installation,
): Promise<(() => Promise<HeldCallWithArguments>)[]> {
  const { store, clock } = installation;
  const keyring = await findKeyring(installation);
  return (await listHeldCalls(store.db, clock.now())).map(
    (call) => () => readArguments(store.db, keyring, call),
  );
}

/** Approves or denies a call. `call` is that call afterwards, and shows why nothing was decided if that is so. */
export async function decideCall(
  { store, clock, actor }: AdminContext,
  id: string,
  verdict: Decision['verdict'],
): Promise<{ wasDecided: boolean; call: HeldCall | undefined }> {
  const via = actor.via === 'dashboard' ? 'on the approval page' : `on the ${actor.via}`;
  const wasDecided = await decideHeldCall(store, { id, userID: actor.userID, verdict, via }, clock.now());
  const [call] = await listHeldCalls(store.db, clock.now(), id);
  return { wasDecided, call };
}
