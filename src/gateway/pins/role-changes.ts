// Decides whether a changed role gives any grant more, and accepts it if not.
import { appliesTo, type Rule } from '../../access/grants/rules.js';
import { recordEvent } from '../../audit/entries.js';
import { listIdentities } from '../../store/server-identities.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import { ROLE_FAMILIES, readPattern } from '../../upstreams/role-patterns.js';
import { checkTool, ROLE_MARK } from '../catalog/definition-checks.js';
import { RoleMatcher, type StepBudget } from '../catalog/role-matcher.js';
import { loadPins, type PinKey, SHARED, toColumns } from './pin-records.js';
import { isAccepted, type Pin, type Pins } from './pins.js';
import { findBaseline, type RoleDifferences, roleOf, toDeclaredRole } from './role-pins.js';

const STEPS_PER_COMPARISON = 500_000;

/**
 * Accepts each changed role that gives no grant more, and returns the others, which wait for a person.
 * Call it in a transaction.
 */
export async function acceptHarmlessRoles(
  db: Database,
  key: PinKey,
  { changed, dropped }: RoleDifferences,
  now: number,
): Promise<{ waiting: Pin[]; hasWritten: boolean }> {
  const pins = (await loadPins(db, key.commandLine, key.server)).get(key.server);
  if (!pins) return { waiting: [], hasWritten: false };
  const { allowed, asked } = await listHeldRoles(db, key.server);
  const budget = { steps: STEPS_PER_COMPARISON };
  const waiting: Pin[] = [];
  const harmless: Pin[] = [];
  for (const pin of changed.filter((offered) => !isAccepted(pins, offered))) {
    const role = roleOf(pin) ?? '';
    const before = findBaseline(pins, pin.tool);
    // What leaves a role also leaves the ask rules that name it.
    const loosens =
      (allowed.has(role) && mayExceed(pin, before, pins, budget)) ||
      (asked.has(role) && before !== undefined && mayExceed(before, pin, pins, budget));
    (loosens ? waiting : harmless).push(pin);
  }

  // A role that somebody holds keeps its pin while it is gone, to be compared with it when it returns.
  const forgotten = dropped
    .filter((role) => !allowed.has(role) && !asked.has(role))
    .map((role) => ROLE_MARK + role);
  const replaced = [...harmless.map(({ tool }) => tool), ...forgotten];
  if (replaced.length === 0) return { waiting, hasWritten: false };
  await db
    .deleteFrom('pins')
    .where((eb) => eb.and(key))
    .where('tool', 'in', replaced)
    .execute();
  if (harmless.length > 0) {
    const common = { ...key, userId: OWNER_ID, state: 'accepted', grantId: SHARED, seenAt: now } as const;
    await db
      .insertInto('pins')
      .values(harmless.map((pin) => ({ ...common, ...toColumns(pin) })))
      .execute();
    const detail = `declared roles that give no grant more: ${harmless.map(roleOf).join(', ')}`.slice(0, 256);
    await recordEvent(db, now, { kind: 'pin', outcome: 'recorded', server: key.server, detail });
  }
  return { waiting, hasWritten: true };
}

async function listHeldRoles(
  db: Database,
  server: string,
): Promise<Record<'allowed' | 'asked', Pick<Set<string>, 'has'>>> {
  const rows = await db
    .selectFrom('grants')
    .select(['rules', 'askRules', 'path'])
    .distinct()
    .where('endedAt', 'is', null)
    .execute();
  // A role in a ceiling bounds grants that do not name it, so widening it gives those more.
  const ceilings = await db
    .selectFrom('user')
    .select('ceiling')
    .union(db.selectFrom('groupCeilings').select('ceiling'))
    .execute();
  const parse = (lists: readonly string[]): Rule[] => lists.flatMap((list) => JSON.parse(list));
  const allowed = parse([
    ...rows.map(({ rules }) => rules),
    ...ceilings.flatMap(({ ceiling }) => ceiling ?? []),
  ]);
  const asked = parse(rows.map(({ askRules }) => askRules));
  const servers = (await listIdentities(db)).flatMap(({ name, hasVanished }) => (hasVanished ? [] : name));
  // A profile's rules are not in the store, so one that is in use may allow any role, or ask about it.
  const usesProfile =
    [...allowed, ...asked].some(({ kind }) => kind === 'profile') ||
    rows.some(({ path }) => path !== null && !servers.includes(path));
  const collect = (rules: readonly Rule[]) => {
    const held = new Set(
      rules.flatMap((rule) => (rule.kind === 'role' && appliesTo(rule, server) ? rule.role : [])),
    );
    return { has: (role: string) => usesProfile || held.has(role) };
  };
  return { allowed: collect(allowed), asked: collect(asked) };
}

/** Returns false only where it is certain that one version of a role covers nothing that the other does not. */
function mayExceed(one: Pin, other: Pin | undefined, pins: Pins, budget: StepBudget): boolean {
  const role = toDeclaredRole(one);
  if (!role) return !other || toDeclaredRole(other) !== undefined;
  if (!other) return ROLE_FAMILIES.some((family) => role[family].length > 0);
  const limit = toDeclaredRole(other);
  if (!limit) {
    if (role.prompts.length > 0) return true;
    return role.tools.some((text) => {
      const tool = readPattern(text, 'tools').kind === 'exact' ? pins.get(text)?.[0] : undefined;
      return !tool || !checkTool(tool.definition, () => {})?.readOnly;
    });
  }
  const matcher = new RoleMatcher([limit]);
  return ROLE_FAMILIES.some((family) => {
    const limits = limit[family].map((text) => readPattern(text, family));
    return role[family].some((text) => {
      if (limit[family].includes(text)) return false;
      const pattern = readPattern(text, family);
      if (pattern.kind === 'exact') return !matcher.match(family, text, budget)?.size;
      const start = pattern.kind === 'prefix' && !text.includes('\n') ? pattern.text : '';
      return !limits.some((wider) => wider.kind === 'prefix' && start.startsWith(wider.text));
    });
  });
}
