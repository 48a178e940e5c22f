// This module lists and ends allowances, and settles the terms of a new one. A member can end only their own.
import { recordEvent } from '../audit/entries.js';
import { ConfigFault } from '../config/faults.js';
import { matcher } from '../config/schema/policy.js';
import { validate } from '../config/schema/values.js';
import { resolveFolders } from '../config/servers/policy.js';
import type { Table } from '../config/table.js';
import { type Allowed, describeTerms, type Term } from '../gateway/approvals/allowance-terms.js';
import { readTerms, selectAllowances } from '../gateway/approvals/allowances.js';
import { type HeldCall, readStoredName } from '../gateway/approvals/decisions.js';
import { OperatorError } from '../platform/operator-error.js';
import { quote } from '../platform/text.js';
import type { Keyring } from '../store/keyring.js';
import type { AdminContext, QueryContext } from './context.js';
import { findChangeableGrant } from './grants.js';

export interface ListedAllowance extends Pick<HeldCall, 'server' | 'kind' | 'tool'> {
  readonly id: string;
  readonly grant: string;
  /** Each item says in words what one argument may be. */
  readonly terms: readonly string[];
  /** A standing allowance lasts until it is ended. */
  readonly expiresAt: string | null;
}

/** Lists the allowances that are in force for these grants, or for all. */
export async function listAllowances(
  { store, clock, keyring }: QueryContext & { readonly keyring: Keyring | undefined },
  grantIDs?: readonly string[],
): Promise<ListedAllowance[]> {
  if (grantIDs?.length === 0) return [];
  const rows = await selectAllowances(store.db, clock.now())
    .selectAll()
    .where((eb) =>
      eb.exists(
        eb
          .selectFrom('grants')
          .select('id')
          .whereRef('grants.id', '=', 'allowances.grantId')
          .where('endedAt', 'is', null),
      ),
    )
    .$if(grantIDs !== undefined, (query) => query.where('grantId', 'in', grantIDs ?? []))
    .orderBy('server')
    .orderBy('tool')
    .orderBy('id')
    .execute();
  return rows.map(({ id, grantId, server, tool, expiresAt, terms: stored }) => {
    const terms = readTerms(keyring, stored);
    return {
      id,
      grant: grantId,
      server,
      ...readStoredName(tool),
      terms: terms ? describeTerms(terms) : ["terms that cannot be read without the gateway's secret"],
      expiresAt: expiresAt === null ? null : new Date(expiresAt).toISOString(),
    };
  });
}

/** Ends an allowance from the next call on. Returns false if the actor has no such allowance to end. */
export function endAllowance({ store, clock, actor }: AdminContext, id: string): Promise<boolean> {
  return store.transact(async ({ db }) => {
    const allowance = await selectAllowances(db, clock.now())
      .selectAll()
      .where('id', '=', id)
      .executeTakeFirst();
    const grant = allowance && (await findChangeableGrant(db, actor, allowance.grantId));
    if (!allowance || !grant) return false;
    await db.deleteFrom('allowances').where('id', '=', id).execute();
    await recordEvent(db, clock.now(), {
      kind: 'revocation',
      outcome: 'allowance ended',
      userId: grant.userId,
      grantId: grant.id,
      client: grant.label ?? grant.name,
      server: allowance.server,
      name: readStoredName(allowance.tool).tool,
      detail: `allowance ${id}, by ${actor.userID} on the ${actor.via}`,
    });
    return true;
  });
}

/** Applies a person's changes, which map an argument to `"same"`, `"any"` or a matcher, to the proposed terms. */
export function changeTerms(proposal: readonly Term[] | undefined, changes: Table): Term[] {
  if (!proposal)
    throw new OperatorError(
      'no terms can be proposed for this call; approve it once, or allow any arguments.',
    );
  for (const name of changes.keys()) {
    if (!proposal.some(({ argument }) => argument === name))
      throw new OperatorError(`the held call has no argument ${quote(name)}.`, 2);
  }
  return proposal.map((term) =>
    changes.has(term.argument) ? { ...term, allowed: readAllowed(changes, term.argument) } : term,
  );
}

function readAllowed(changes: Table, argument: string): Allowed {
  const value = changes.get(argument);
  if (value === 'same' || value === 'any') return value;
  try {
    return resolveFolders(validate(matcher, value, [argument]), [argument]);
  } catch (error) {
    throw error instanceof ConfigFault ? new OperatorError(error.message, 2) : error;
  }
}
