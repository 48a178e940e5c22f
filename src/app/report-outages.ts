import type { Clock, Timer } from '../platform/clock.js';
import type { Output } from '../platform/output.js';
import type { Store } from '../store/store.js';

const LOOK_MS = 500;

/** Tells the operator once when the database is lost, and once when it is back. */
export function reportOutages(store: Store, clock: Clock, output: Output): Timer {
  let wasLost = false;
  return clock.every(LOOK_MS, () => {
    const outage = store.findOutage();
    if (outage && !wasLost) output.warn(`${outage.message}. Requests get 503 until the database is back`);
    if (!outage && wasLost) output.warn('the database is back');
    wasLost = outage !== undefined;
  });
}
