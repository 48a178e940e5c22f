// Rules name servers, so this module rewrites the rules of every grant and ceiling when a server is added, renamed or
// removed.
import type { Change, Database } from '../../store/store.js';
import { recomputeCeilings } from './ceilings.js';
import { listGrants } from './grant-store.js';
import { EVERY_SERVER, formatRule, isAutomatic, isOpenEnded, namesServer, type Rule } from './rules.js';

type Rewrite = (rules: readonly Rule[]) => readonly Rule[];

/**
 * Takes the rules that name a server out of every ceiling and grant, and ends what was approved for it, which a
 * later server of that name must not inherit. Its ask rules go too, unless it `wasReplaced` and so is still missed,
 * or the grant has an open-ended rule and so might reach it unasked if it came back. Returns how many grants in force
 * lose a rule.
 */
export async function dropServerRules(
  change: Change,
  server: string,
  { wasReplaced = false } = {},
): Promise<number> {
  const { db } = change;
  const { length } = await listGrantsLosingRules(db, server);
  await db.deleteFrom('asks').where('server', '=', server).execute();
  await db.deleteFrom('allowances').where('server', '=', server).execute();
  // Whatever the rules of a grant for its URL are, they were meant for this server alone.
  await db.updateTable('grants').set({ rules: '[]' }).where('path', '=', server).execute();
  const strip: Rewrite = (rules) => rules.filter((rule) => !namesServer(rule, server));
  const mark: Rewrite = (rules) =>
    rules.flatMap((rule) => {
      if (!namesServer(rule, server)) return rule;
      return rule.addedFor === undefined ? { ...rule, wasReplaced: true } : [];
    });
  await rewriteCeilings(change, strip);
  await rewriteGrants(change, {
    rules: strip,
    askRules: (asks, rules) => (wasReplaced || rules.some(isOpenEnded) ? mark(asks) : strip(asks)),
  });
  return length;
}

/** Gives a server's rules, held calls and allowances to its new name. */
export async function moveServerRules(change: Change, from: string, to: string): Promise<void> {
  for (const table of ['asks', 'allowances'] as const)
    await change.db.updateTable(table).set({ server: to }).where('server', '=', from).execute();
  await change.db.updateTable('grants').set({ path: to }).where('path', '=', from).execute();
  const move: Rewrite = (rules) =>
    rules.map((rule) => (namesServer(rule, from) ? { ...rule, server: to } : rule));
  const moveAsks: Rewrite = (rules) =>
    rules.map((rule) => {
      if (!namesServer(rule, from) || rule.wasReplaced) return rule;
      return { ...rule, server: to, formerNames: [...new Set([...(rule.formerNames ?? []), from])] };
    });
  await rewriteCeilings(change, move);
  await rewriteGrants(change, { rules: move, askRules: moveAsks });
}

/** A server that runs what another does or did gets its ask rules, so that a copy is no way round them. */
export function copyAskRules(change: Change, copies: readonly (readonly [string, string])[]): Promise<void> {
  const askRules: Rewrite = (rules) => {
    const copied = copies.flatMap(([from, to]) =>
      rules.flatMap((rule) => (namesServer(rule, from) && !rule.wasReplaced ? { ...rule, server: to } : [])),
    );
    const known = new Set(rules.filter((rule) => !isAutomatic(rule)).map(formatRule));
    const isNew = (rule: Rule): boolean => known.size < known.add(formatRule(rule)).size;
    return [...rules, ...copied.filter((rule) => !isAutomatic(rule)).filter(isNew)];
  };
  return rewriteGrants(change, { askRules });
}

/**
 * Any new server may be a vanished one in another form, so a grant whose ask rule names a vanished server is
 * asked about all of its calls. `vanished` defaults to every server that is recorded as such.
 */
export async function addAutomaticAskRules(
  change: Change,
  added: readonly string[],
  vanished?: readonly string[],
): Promise<void> {
  const recorded = change.db.selectFrom('serverIdentities').select('name').where('hasVanished', '=', 1);
  const gone = new Set(vanished ?? (await recorded.execute()).map(({ name }) => name));
  const askRules: Rewrite = (before) => {
    const rules = before.map((rule) =>
      'server' in rule && rule.formerNames
        ? { ...rule, formerNames: rule.formerNames.filter((name) => !added.includes(name)) }
        : rule,
    );
    const missed = rules.flatMap((rule) =>
      'server' in rule && !isAutomatic(rule) && (rule.wasReplaced || gone.has(rule.server))
        ? rule.server
        : [],
    );
    const automatic = [...new Set(missed)].flatMap((addedFor) =>
      added
        .filter((server) => !rules.some((rule) => namesServer(rule, server) && rule.addedFor === addedFor))
        .map((server): Rule => ({ kind: 'role', server, role: 'all', addedFor })),
    );
    return [...rules, ...automatic];
  };
  await rewriteGrants(change, { askRules });
}

/** When a vanished server is back, its own ask rules apply again, so the automatic ones are dropped. */
export function dropAutomaticAskRules(change: Change, server: string): Promise<void> {
  const askRules: Rewrite = (rules) =>
    rules.some((rule) => namesServer(rule, server) && rule.wasReplaced)
      ? rules
      : rules.filter((rule) => !('server' in rule) || rule.addedFor !== server);
  return rewriteGrants(change, { askRules });
}

/** Lists the grants in force from which `dropServerRules` takes a rule or an ask rule. */
async function listGrantsLosingRules(db: Database, server: string) {
  return (await listGrants(db)).filter((grant) => {
    const rules = parse(grant.rules);
    const asks = rules.some(isOpenEnded) ? [] : parse(grant.askRules);
    return [...rules, ...asks].some((rule) => namesServer(rule, server));
  });
}

/** Lists the servers that some grant or ceiling names. */
export async function listNamedServers(db: Database): Promise<string[]> {
  const grants = await selectConfigGrants(db).execute();
  const ceilings = await db
    .selectFrom('user')
    .select('ceiling')
    .union(db.selectFrom('groupCeilings').select('ceiling'))
    .execute();
  const rules = [
    ...grants.flatMap((grant) => [grant.rules, grant.askRules]),
    ...ceilings.flatMap(({ ceiling }) => ceiling ?? []),
  ].flatMap(parse);
  return [
    ...new Set(
      rules.flatMap((rule) => ('server' in rule && rule.server !== EVERY_SERVER ? rule.server : [])),
    ),
  ];
}

/** A client's ended grants count, since its next one starts from their rules. Those of `serve -- COMMAND` do not. */
function selectConfigGrants(db: Database) {
  return db
    .selectFrom('grants')
    .select(['id', 'rules', 'askRules', 'endedAt'])
    .where((eb) =>
      eb.or([
        eb('kind', 'in', ['oauth', 'local']),
        eb('kind', 'in', ['agent', 'dashboard']).and('endedAt', 'is', null),
      ]),
    )
    .where((eb) => eb('commandLine', 'is', null).or('commandLine', '=', '').or('kind', '=', 'local'));
}

async function rewriteGrants(
  { db, publish }: Change,
  rewrites: {
    readonly rules?: Rewrite;
    readonly askRules: (askRules: readonly Rule[], rules: readonly Rule[]) => readonly Rule[];
  },
): Promise<void> {
  const grants = selectConfigGrants(db).$if(!rewrites.rules, (query) => query.where('askRules', '!=', '[]'));
  const edited: string[] = [];
  for (const grant of await grants.execute()) {
    const rules = rewrites.rules ? apply(rewrites.rules, grant.rules) : grant.rules;
    const askRules = apply((asks) => rewrites.askRules(asks, parse(grant.rules)), grant.askRules);
    if (rules === grant.rules && askRules === grant.askRules) continue;
    await db.updateTable('grants').set({ rules, askRules }).where('id', '=', grant.id).execute();
    if (grant.endedAt === null) edited.push(grant.id);
  }
  // An open stream has its own copy of the rules.
  if (edited.length > 0) await publish('grant-edited', edited.join(' '));
}

/** A ceiling that loses its last rule stays, and covers nothing. Taking it away would lift it. */
async function rewriteCeilings(change: Change, rewrite: Rewrite): Promise<void> {
  const { db } = change;
  for (const { id, ceiling } of await db.selectFrom('user').select(['id', 'ceiling']).execute()) {
    const kept = ceiling && apply(rewrite, ceiling);
    if (kept !== ceiling) await db.updateTable('user').set({ ceiling: kept }).where('id', '=', id).execute();
  }
  for (const { name, ceiling } of await db.selectFrom('groupCeilings').selectAll().execute()) {
    const kept = apply(rewrite, ceiling);
    if (kept !== ceiling)
      await db.updateTable('groupCeilings').set({ ceiling: kept }).where('name', '=', name).execute();
  }
  await recomputeCeilings(change);
}

function apply(rewrite: Rewrite, stored: string): string {
  return JSON.stringify(rewrite(parse(stored)));
}

function parse(stored: string): Rule[] {
  return JSON.parse(stored);
}
