// Alerts tell the owner of the problems with servers that only a person can solve.

import type { Catalog } from '../../gateway/catalog/catalog.js';
import { isNameConflict } from '../../gateway/catalog/naming.js';
import { type Clock, HOUR_MS } from '../../platform/clock.js';
import type { Notice, Notify } from '../../platform/notifier.js';
import { quote } from '../../platform/text.js';
import type { Store } from '../../store/store.js';

interface Alerts {
  onHeld(description: string): void;
  /** Takes each problem that the catalog finds in a server's lists. */
  onProblem(server: string, problem: string): void;
  onSignInNeeded(server: string): void;
  /** Watches for servers that stay down. Returns a function that stops watching. */
  watch(catalog: Catalog): () => void;
}

/** Sends an alert unless its problem has been reported already. `isOngoing` tells whether that problem lasts. */
export type AlertSender = (notice: Notice, isOngoing: () => boolean) => void;

interface AlertOptions {
  readonly notify: Notify;
  readonly sendAlert: AlertSender;
  readonly store: Store;
  readonly clock: Clock;
  /** The public origin. */
  readonly origin: string;
}

/** This is long enough that a restart or a deploy causes no alert. */
const DOWN_MS = 5 * 60_000;
const CHECK_MS = 1000;
/** Replicas that find the same problem in a server's lists within this time report it once. */
const SAME_PROBLEM_MS = HOUR_MS;

export function createAlerts(options: AlertOptions): Alerts {
  const { notify, sendAlert, origin, store, clock } = options;
  const serversLink = `${origin}/dashboard/servers`;
  const awaitingSignIn = new Set<string>();
  let outages = new Map<string, { since: number; isReported: boolean }>();

  function checkOutages(catalog: Catalog): void {
    const before = outages;
    outages = new Map();
    for (const { name, server } of catalog.servers) {
      const { state, needsSignIn } =
        'upstream' in server ? server.upstream.status() : { state: server.kind, needsSignIn: false };
      // A server that fails again and again is `starting` for part of the time.
      if (state !== 'offline' && state !== 'starting' && state !== 'broken') continue;
      const wasSignInReported = awaitingSignIn.has(name) && (needsSignIn || state === 'starting');
      const outage = before.get(name) ?? { since: clock.monotonic(), isReported: false };
      outages.set(name, outage);
      if (outage.isReported || wasSignInReported || clock.monotonic() - outage.since < DOWN_MS) continue;
      outage.isReported = true;
      const title = `Server ${quote(name)} has been down for ${DOWN_MS / 60_000} minutes`;
      sendAlert({ event: 'server-down', title, link: serversLink }, () => outages.get(name) === outage);
    }
  }

  return {
    // The store has already picked one replica for these.
    onHeld(description) {
      const title = description.replace(/^s/, 'S');
      notify({ event: 'pin', title, link: `${origin}/dashboard/waiting` });
    },
    onProblem(server, problem) {
      if (!isNameConflict(problem)) return;
      const until = clock.monotonic() + SAME_PROBLEM_MS;
      const title = `Server ${quote(server)} ${problem}`;
      sendAlert({ event: 'withheld', title, link: serversLink }, () => clock.monotonic() < until);
    },
    onSignInNeeded(server) {
      if (awaitingSignIn.has(server)) return;
      awaitingSignIn.add(server);
      const title = `Server ${quote(server)} needs you to sign in`;
      sendAlert({ event: 'server-sign-in', title, link: serversLink }, () => awaitingSignIn.has(server));
    },
    watch(catalog) {
      checkOutages(catalog);
      const timer = clock.every(CHECK_MS, () => checkOutages(catalog));
      const unsubscribe = store.subscribe('upstream-signed-in', (server) => awaitingSignIn.delete(server));
      return () => {
        timer.stop();
        unsubscribe();
      };
    },
  };
}
