// Decides whether a grant may forward events, and watches for the moment when it no longer may.
import { type Ceilings, type Grant, toGrant, toPathRule } from '../../../access/grants/grant.js';
import { findGrant } from '../../../access/grants/grant-store.js';
import {
  appliesTo,
  expandProfiles,
  type Profiles,
  permits,
  type Rule,
} from '../../../access/grants/rules.js';
import { WEBHOOKS_SERVER } from '../../../config/schema/webhooks.js';
import type { Timer } from '../../../platform/clock.js';
import type { ForwardingContext } from './context.js';

/** `unknown` means that the store failed. */
type PermissionLoss = 'ended' | 'narrowed' | 'suspended' | 'unknown';

export const PROXY_TOOL = 'proxy_callback_events';

/** A longer timer would overflow. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Checks one list of rules: a grant's own, or one of its ceilings. */
export function coversForwarding(rules: readonly Rule[], toolNames: readonly string[] = []): boolean {
  return permits(rules, { server: WEBHOOKS_SERVER, toolNames, roles: new Set(['forward', 'all']) });
}

export function ceilingsCoverForwarding(ceilings: Ceilings, profiles: Profiles): boolean {
  return ceilings.every((rules) => coversForwarding(expandProfiles(rules, profiles)));
}

/**
 * Writes out a grant's profiles, and its path as one more ceiling. A profile that is gone, or that restricts the inbox
 * at all, counts as asking about everything.
 */
export function expandGrant(grant: Grant, profiles: Profiles): Grant {
  const expand = (rules: readonly Rule[]): Rule[] => expandProfiles(rules, profiles);
  const pathLimits = grant.path === undefined ? [] : [[toPathRule(grant.path, profiles)]];
  const isUnrestricted = grant.profiles.every((name) =>
    profiles
      .get(name)
      ?.restrictions.every(
        ({ ask, policy }) => ![...ask, ...policy].some((rule) => appliesTo(rule, WEBHOOKS_SERVER)),
      ),
  );
  return {
    ...grant,
    rules: expand(grant.rules),
    ceilings: [...grant.ceilings, ...pathLimits].map(expand),
    askRules: isUnrestricted ? expand(grant.askRules) : [{ kind: 'everything' }],
  };
}

/** Nobody is asked before a delivery, so `/forward` would be a way round a rule that holds forwarding for approval. */
export function asksBeforeForwarding({ askRules }: Grant): boolean {
  return coversForwarding(askRules, [PROXY_TOOL]);
}

export interface PermissionWatch {
  /** Resolves after the first check, which sees whatever happened before the watch began. */
  readonly checked: Promise<void>;
  stop(): void;
}

/**
 * Checks a grant now, and whenever it or a profile changes, or it expires. It must be enough under its own rules, and with
 * each of its ceilings in their place. `onLoss` is called at most once.
 */
export function watchPermission(
  { store, clock, inbox, permissionChecks }: ForwardingContext,
  grantID: string,
  isEnough: (grant: Grant) => boolean,
  onLoss: (loss: PermissionLoss) => void,
): PermissionWatch {
  let isWatching = true;
  let expiry: Timer | undefined;
  const subscriptions = (['grant-edited', 'grant-ended'] as const).map((topic) =>
    store.subscribe(topic, (ids) => ids.includes(grantID) && void check()),
  );
  permissionChecks.add(check);

  async function findLoss(): Promise<PermissionLoss | undefined> {
    const grant = await findGrant(store.db, grantID);
    const leftMs = (grant?.expiresAt ?? Infinity) - clock.now();
    if (!grant || grant.endedAt !== null || leftMs <= 0) return 'ended';
    if (grant.suspension) return 'suspended';
    expiry?.stop();
    if (isWatching && leftMs !== Infinity) expiry = clock.after(Math.min(leftMs, LONGEST_TIMER_MS), check);
    const current = expandGrant(toGrant(grant), inbox.profiles());
    return [current.rules, ...current.ceilings].every((rules) => isEnough({ ...current, rules }))
      ? undefined
      : 'narrowed';
  }

  async function check(): Promise<void> {
    const loss = await findLoss().catch((): PermissionLoss => 'unknown');
    if (!loss || !isWatching) return;
    stop();
    onLoss(loss);
  }

  function stop(): void {
    isWatching = false;
    permissionChecks.delete(check);
    expiry?.stop();
    for (const unsubscribe of subscriptions) unsubscribe();
  }

  return { checked: check(), stop };
}
