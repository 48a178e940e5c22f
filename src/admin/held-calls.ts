// This module lists and decides the calls that are held for approval. The decision itself is recorded in
// gateway/approvals, because a client's device can decide a call too.

import { findGrant } from '../access/grants/grant-store.js';
import { maySee, type Viewpoint } from '../access/users/levels.js';
import { findUser } from '../access/users/user-store.js';
import type { Table } from '../config/table.js';
import { describeTerms, sealTerms } from '../gateway/approvals/allowance-terms.js';
import {
  type Decision,
  decideHeldCall,
  type HeldCall,
  type HeldCallWithArguments,
  listHeldCalls,
  readArguments,
} from '../gateway/approvals/decisions.js';
import { HOUR_MS } from '../platform/clock.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Keyring } from '../store/keyring.js';
import { changeTerms } from './allowances.js';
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

/** An approval may come with an allowance of later calls like the approved one. */
export interface AllowanceRequest {
  /** A standing allowance lasts until it is ended, and any other for an hour. */
  readonly isStanding: boolean;
  /** These change the proposed terms. `any` replaces them, and covers every call of the tool. */
  readonly changes: Table | 'any';
  readonly keyring: Keyring;
}

/** Approves or denies a call. `call` is that call afterwards, and shows why nothing was decided if that is so. */
export async function decideCall(
  context: AdminContext,
  id: string,
  verdict: Decision['verdict'],
  request?: AllowanceRequest,
): Promise<{ wasDecided: boolean; call: HeldCall | undefined; allowed: string | undefined }> {
  const { store, clock, actor } = context;
  const via = actor.via === 'dashboard' ? 'on the approval page' : `on the ${actor.via}`;
  const allowance = request && (await prepareAllowance(context, id, request));
  const decision = { id, userID: actor.userID, verdict, allowance, via };
  const wasDecided = await decideHeldCall(store, decision, clock.now());
  const [call] = await listHeldCalls(store.db, clock.now(), id);
  return { wasDecided, call, allowed: allowance?.description };
}

async function prepareAllowance(
  { store: { db }, clock, actor }: AdminContext,
  id: string,
  { isStanding, changes, keyring }: AllowanceRequest,
) {
  if (isStanding && (await findUser(db, actor.userID))?.level !== 'admin')
    throw new OperatorError('only an admin can always allow calls; allow them for an hour, or ask an admin.');
  const [call] = await listHeldCalls(db, clock.now(), id);
  if (call?.state !== 'waiting') return undefined;
  const terms =
    changes === 'any' ? changes : changeTerms((await readArguments(db, keyring, call)).proposal, changes);
  const describe = (withValues: boolean): string =>
    `${isStanding ? 'until it is ended' : 'for an hour'}: ${describeTerms(terms, { withValues }).join(', ')}`;
  return {
    terms: sealTerms(keyring, terms),
    expiresAt: isStanding ? null : clock.now() + HOUR_MS,
    summary: describe(false),
    description: describe(true),
  };
}
