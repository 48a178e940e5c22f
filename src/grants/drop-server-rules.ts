import type { Change, Database } from '../store/store.js';
import { recomputeCeilings } from './ceilings.js';
import { listGrants } from './grant-store.js';
import type { Rule } from './rules.js';

/**
 * Takes the rules and ask rules that name a server out of every ceiling and every grant in force, and ends what
 * was approved for it, which a later server of that name must not inherit. Returns how many grants had a rule.
 */
export async function dropServerRules(change: Change, server: string): Promise<number> {
  const { db, publish } = change;
  await dropFromCeilings(change, server);
  await db.deleteFrom('asks').where('server', '=', server).execute();
  await db.deleteFrom('allowances').where('server', '=', server).execute();
  const grants = await listGrantsNaming(db, server);
  for (const { id, rules, askRules } of grants) {
    const kept = { rules: strip(rules, server), askRules: strip(askRules, server) };
    await db.updateTable('grants').set(kept).where('id', '=', id).execute();
    // An open stream has its own copy of the rules.
    await publish('grant-edited', id);
  }
  return grants.length;
}

/** The grants in force that have a rule or an ask rule for this server. */
export async function listGrantsNaming(db: Database, server: string) {
  return (await listGrants(db)).filter(
    ({ rules, askRules }) => strip(rules, server) !== rules || strip(askRules, server) !== askRules,
  );
}

/** A ceiling that loses its last rule stays, and covers nothing. Taking it away would lift it. */
async function dropFromCeilings(change: Change, server: string): Promise<void> {
  const { db } = change;
  for (const { id, ceiling } of await db.selectFrom('user').select(['id', 'ceiling']).execute()) {
    const kept = ceiling && strip(ceiling, server);
    if (kept !== ceiling) await db.updateTable('user').set({ ceiling: kept }).where('id', '=', id).execute();
  }
  for (const { name, ceiling } of await db.selectFrom('groupCeilings').selectAll().execute()) {
    const kept = strip(ceiling, server);
    if (kept !== ceiling)
      await db.updateTable('groupCeilings').set({ ceiling: kept }).where('name', '=', name).execute();
  }
  await recomputeCeilings(change);
}

function strip(rules: string, server: string): string {
  return JSON.stringify(
    (JSON.parse(rules) as Rule[]).filter((rule) => rule.kind === 'everything' || rule.server !== server),
  );
}
