// This module decides how a saved config takes effect: what applies at once, what waits, and what needs a restart.
import { isDeepStrictEqual } from 'node:util';
import type { CommonServerConfig, Config, ServerConfig, ServerEntry, StdioServerConfig } from './config.js';
import { ENTRY } from './schema/entry.js';
import { keysMarked } from './schema/keys.js';
import { TOP_LEVEL } from './schema/top-level.js';
import { DEFAULT_WEBHOOK_LIMITS, type WebhookLimits, type WebhooksConfig } from './schema/webhooks.js';
import { buildTunnelServer } from './servers/tunnel.js';

type Restrictions = Pick<CommonServerConfig, 'hide' | 'only' | 'ask' | 'policy' | 'formerPolicies' | 'pin'>;

/** The modes go from the loosest to the strictest. */
const PINS = ['off', 'warn', 'keep', 'hold'];

/** The globs of these keys cannot be compared, so any change may allow more. */
const OPAQUE_KEYS = ['roles', 'itemRoles', 'include', 'exclude', 'principals'];

/**
 * Returns the servers to run until the saved files are stable: those in force, with only what the save tightens.
 * `mayBePartial` is for TOML and env files, which still parse when they are cut short. There a missing argument,
 * variable or line can loosen a server in ways that cannot be seen, so every other change waits too.
 */
export function deferLoosening(
  inForce: readonly ServerEntry[],
  saved: readonly ServerEntry[],
  mayBePartial: boolean,
): ServerEntry[] {
  const missing = new Map(inForce.map((entry) => [entry.name, entry]));
  const entries = saved.flatMap((after): ServerEntry[] => {
    // A tunnel runs without any entry, so its first one must restrict it at once.
    const before =
      missing.get(after.name) ?? (after.kind === 'tunnel' ? buildTunnelServer(after.name, 0) : undefined);
    missing.delete(after.name);
    if ('cause' in after) return [after];
    if (!before) return mayBePartial ? [] : [after];
    if ('cause' in before) return [mayBePartial || before.kind === 'disabled' ? before : after];
    const stricter = pickStricterRestrictions(before, after);
    const isTighter = isDeepStrictEqual({ ...after, ...stricter }, after) && !loosensOtherKeys(before, after);
    return [isTighter && !mayBePartial ? after : { ...before, ...stricter }];
  });
  return [...entries, ...[...missing.values()].flatMap((entry) => deferRemoval(entry, mayBePartial))];
}

/** Returns the profiles to serve until the saved files are stable. A changed one must satisfy each of its versions. */
export function deferProfiles(
  inForce: Config['profiles'],
  saved: Config['profiles'],
  mayBePartial: boolean,
): Config['profiles'] {
  return new Map(
    [...saved].flatMap(([name, after]) => {
      const before = inForce.get(name);
      if (!before) return mayBePartial ? [] : [[name, after]];
      const { formers: earlier = [], ...latest } = before;
      const formers = [latest, ...earlier].filter((former) => !isDeepStrictEqual(former, after));
      return [[name, formers.length > 0 ? { ...after, formers } : after]];
    }),
  );
}

function deferRemoval(entry: ServerEntry, mayBePartial: boolean): ServerEntry[] {
  if ('cause' in entry) return mayBePartial || entry.isTunnel ? [entry] : [];
  if (entry.kind === 'tunnel') return [entry];
  // Its process stays in case the entry is still being written. Nobody reaches it, in case the removal was meant.
  return mayBePartial ? [{ ...entry, hide: ['*'], isLeaving: true }] : [];
}

function pickStricterRestrictions(before: ServerConfig, after: ServerConfig): Restrictions {
  const join = (key: 'hide' | 'ask') => [
    ...after[key],
    ...before[key].filter((glob) => !after[key].includes(glob)),
  ];
  // Two lists of ordered rules cannot be joined, so both apply.
  const formerPolicies = [before.policy, ...(before.formerPolicies ?? [])].filter(
    (policy) => !isDeepStrictEqual(policy, after.policy),
  );
  return {
    hide: join('hide'),
    ask: join('ask'),
    policy: after.policy,
    ...(formerPolicies.length > 0 && { formerPolicies }),
    only: after.only?.filter((glob) => before.only?.includes(glob) ?? true) ?? before.only,
    pin: PINS.indexOf(before.pin) > PINS.indexOf(after.pin) ? before.pin : after.pin,
    ...(before.kind === 'webhooks' &&
      after.kind === 'webhooks' && { settings: pickStricterInbox(before.settings, after.settings) }),
  };
}

function loosensOtherKeys(before: ServerConfig, after: ServerConfig): boolean {
  const leaves = (key: string, strict: unknown) =>
    Reflect.get(before, key) === strict && Reflect.get(after, key) !== strict;
  return (
    leaves('isolation', 'project') ||
    (leaves('isolation', 'grant') && Reflect.get(after, 'isolation') !== 'project') ||
    leaves('account', 'user') ||
    leaves('ownerReach', false) ||
    (before.kind === 'stdio' && after.kind === 'stdio' && mayLoosenSandbox(before, after)) ||
    OPAQUE_KEYS.some((key) => !isDeepStrictEqual(Reflect.get(before, key), Reflect.get(after, key)))
  );
}

function mayLoosenSandbox(
  { sandbox: before }: StdioServerConfig,
  { sandbox: after }: StdioServerConfig,
): boolean {
  return before ? !isDeepStrictEqual(before, after) : before === undefined && after === false;
}

function pickStricterInbox(before: WebhooksConfig, after: WebhooksConfig): WebhooksConfig {
  const limits = Object.keys(DEFAULT_WEBHOOK_LIMITS) as (keyof WebhookLimits)[];
  // An empty list allows every path.
  const paths = after.allowedPaths.filter(
    (path) => before.allowedPaths.length === 0 || before.allowedPaths.includes(path),
  );
  return {
    ...after,
    ...Object.fromEntries(limits.map((key) => [key, Math.min(before[key], after[key])])),
    forwardPorts: after.forwardPorts.filter((port) => before.forwardPorts.includes(port)),
    allowedPaths: paths.length > 0 ? paths : before.allowedPaths,
  };
}

/** The catalog or the inbox applies these members, so changing one leaves the server running. */
const CATALOG_KEYS = [
  ...keysMarked(ENTRY, 'reloads'),
  ...['formerPrefixes', 'formerPolicies', 'itemRoles', 'entryDigest', 'isLeaving', 'settings'],
];

/** Lists the top-level keys whose saved value differs from the one in force, and waits for a restart. */
export function findRestartKeys(started: Config, saved: Config): string[] {
  const reloading = keysMarked(TOP_LEVEL, 'reloads');
  return Object.keys(TOP_LEVEL).filter(
    (key) =>
      !reloading.includes(key) && !isDeepStrictEqual(Reflect.get(started, key), Reflect.get(saved, key)),
  );
}

/** Returns the part of a server's config that its upstream is started from. */
export function connectionOf(entry: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !CATALOG_KEYS.includes(key)));
}
