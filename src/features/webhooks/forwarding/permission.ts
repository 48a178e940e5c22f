// Decides whether a grant may forward events, and watches for the moment when it no longer may.
import { type Ceilings, type Grant, toGrant } from '../../../access/grants/grant.js';
import { findGrant } from '../../../access/grants/grant-store.js';
import { permits, type Rule } from '../../../access/grants/rules.js';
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

export function ceilingsCoverForwarding(ceilings: Ceilings): boolean {
  return ceilings.every((rules) => coversForwarding(rules));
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
 * Checks a grant now, and whenever it is edited, ends or expires. It must be enough under its own rules, and with
 * each of its ceilings in their place. `onLoss` is called at most once.
 */
export function watchPermission(
  { store, clock }: ForwardingContext,
  grantID: string,
  isEnough: (grant: Grant) => boolean,
  onLoss: (loss: PermissionLoss) => void,
): PermissionWatch {
  let isWatching = true;
  let expiry: Timer | undefined;
  const subscriptions = (['grant-edited', 'grant-ended'] as const).map((topic) =>
    store.subscribe(topic, (id) => id === grantID && void check()),
  );

  async function findLoss(): Promise<PermissionLoss | undefined> {
    const grant = await findGrant(store.db, grantID);
    const leftMs = (grant?.expiresAt ?? Infinity) - clock.now();
    if (!grant || grant.endedAt !== null || leftMs <= 0) return 'ended';
    if (grant.suspension) return 'suspended';
    expiry?.stop();
    if (isWatching && leftMs !== Infinity) expiry = clock.after(Math.min(leftMs, LONGEST_TIMER_MS), check);
    const current = toGrant(grant);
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
    expiry?.stop();
    for (const unsubscribe of subscriptions) unsubscribe();
  }

  return { checked: check(), stop };
}
