// This module edits and revokes grants. A member can change only their own, and an admin anyone's.
import { listAutomaticAskServers } from '../access/grants/ask-rules.js';
import type { Grant, GrantRow, Setup } from '../access/grants/grant.js';
import { findGrant, type GrantEdit, revokeGrantIn, updateGrant } from '../access/grants/grant-store.js';
import { formatRule, type Rule } from '../access/grants/rules.js';
import { requireTryOutGrant } from '../access/grants/try-out-grant.js';
import type { Actor, User } from '../access/users/user.js';
import { findUser, requireUser } from '../access/users/user-store.js';
import { recordEvent } from '../audit/entries.js';
import { OperatorError } from '../platform/operator-error.js';
import { quote } from '../platform/text.js';
import type { Database } from '../store/store.js';
import type { AdminContext, QueryContext } from './context.js';

interface EditedGrant {
  readonly kind: GrantRow['kind'];
  readonly user: User;
  /** The servers whose calls were all held by automatic ask rules, which this edit has ended. */
  readonly endedAutomaticAsks: readonly string[];
}

/**
 * Changes a grant from its next request on. `decide` runs inside the transaction, so it sees the very grant that its
 * edit replaces, and it can throw to refuse.
 */
export function editGrant(
  context: AdminContext,
  id: string,
  decide: (current: GrantRow) => GrantEdit,
): Promise<EditedGrant> {
  const { store, clock, actor } = context;
  return store.transact(async (change) => {
    const { db } = change;
    const grant = await findChangeableGrant(db, actor, id);
    if (!grant || (grant.expiresAt ?? Infinity) <= clock.now()) throw noSuchGrant(id);
    const edit = decide(grant);
    await updateGrant(change, id, edit, clock.now());
    await auditIfAnothers(db, context, grant, 'edited');
    return {
      kind: grant.kind,
      user: await requireUser(db, grant.userId),
      endedAutomaticAsks:
        edit.rules || edit.askRules ? listAutomaticAskServers(JSON.parse(grant.askRules)) : [],
    };
  });
}

/** Removes and adds rules. A rule that the grant lacks is refused, since removing it would take nothing away. */
export function amendRules(grant: GrantRow, added: readonly Rule[], removed: readonly string[]): Rule[] {
  const rules = new Map((JSON.parse(grant.rules) as Rule[]).map((rule) => [formatRule(rule), rule]));
  const present = [...rules.keys()].join(' ') || 'none';
  for (const text of new Set(removed)) {
    if (!rules.delete(text.normalize()))
      throw new OperatorError(
        `the grant has no rule ${quote(text)}, so nothing was changed. Its rules are: ${present}`,
        2,
      );
  }
  for (const rule of added) rules.set(formatRule(rule), rule);
  return [...rules.values()];
}

/** Revokes a grant with its tokens and its open streams. Returns false if the actor has no such grant to revoke. */
export function revokeGrantByID(context: AdminContext, id: string): Promise<boolean> {
  const { store, clock, actor } = context;
  return store.transact(async (change) => {
    const grant = await findChangeableGrant(change.db, actor, id);
    if (!grant) return false;
    await revokeGrantIn(change, id, 'revoked', clock.now());
    await auditIfAnothers(change.db, context, grant, 'revoked');
    return true;
  });
}

export function noSuchGrant(id: string): OperatorError {
  return new OperatorError(
    `no grant ${quote(id)} is in force. "gatehouse grants list" shows those that are.`,
  );
}

export async function findChangeableGrant(
  db: Database,
  actor: Actor,
  id: string,
): Promise<GrantRow | undefined> {
  const grant = await findGrant(db, id);
  if (!grant || grant.endedAt !== null) return undefined;
  const mayChange = grant.userId === actor.userID || (await findUser(db, actor.userID))?.level === 'admin';
  return mayChange ? grant : undefined;
}

/** A grant's own audit entries name its user, so they would not show that an admin made the change. */
async function auditIfAnothers(
  db: Database,
  { actor, clock }: AdminContext,
  grant: GrantRow,
  outcome: string,
): Promise<void> {
  if (grant.userId === actor.userID) return;
  await recordEvent(db, clock.now(), {
    kind: 'config',
    outcome,
    userId: actor.userID,
    grantId: grant.id,
    client: grant.name,
    detail: `a grant of ${grant.userId}, via the ${actor.via}`,
  });
}

/** Finds or creates the grant under which the dashboard tries out tools for this user. */
export function openTryOutGrant(
  { store, clock, setup }: QueryContext & { readonly setup: Setup },
  userID: string,
): Promise<Grant> {
  return requireTryOutGrant(store.db, userID, setup, clock.now());
}
