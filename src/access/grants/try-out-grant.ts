// This module provides the grant under which a user tries out tools from the dashboard.
import { createID } from '../../platform/secrets.js';
import type { Database } from '../../store/store.js';
import { type Grant, type Setup, toGrant } from './grant.js';
import { insertGrant, requireGrantee, selectGrants } from './grant-store.js';
import type { Rule } from './rules.js';

/** No agent token can have this name, so an upstream never takes one for the other. */
const NAME = 'Dashboard try-out';
const RULES: readonly Rule[] = [{ kind: 'everything' }];

/**
 * The grant under which a user calls tools from the dashboard, within their ceilings. It has no token, and only the
 * command line lists, edits and revokes it. The first try-out makes it, and so does the first after a revocation.
 */
export function requireTryOutGrant(db: Database, userID: string, setup: Setup, now: number): Promise<Grant> {
  const terms = { userId: userID, kind: 'dashboard', commandLine: setup.commandLine } as const;
  return db.transaction().execute(async (transaction) => {
    await requireGrantee(transaction, userID);
    const live = selectGrants(transaction)
      .where((eb) => eb.and(terms))
      .where('endedAt', 'is', null);
    if (!(await live.executeTakeFirst())) {
      const rules = JSON.stringify(RULES);
      await insertGrant(transaction, { ...terms, id: createID(6), name: NAME, rules, createdAt: now });
    }
    return toGrant(await live.executeTakeFirstOrThrow());
  });
}
