// The throttle for a server that keeps changing its lists.
import type { RawJSON } from '../../mcp/raw-json.js';
import type { Clock } from '../../platform/clock.js';
import type { Listing } from '../upstream.js';

const MS_PER_READING = 200;
/** Each is about a hundred times what the work takes: a changed definition is also pinned and stored. */
const MS_PER_DEFINITION = { changed: 40, rebuilt: 3, compared: 0.5 };
/** A longer definition counts as several. */
const CHARACTERS_PER_DEFINITION = 2000;
/** What may be spent without a wait, so that a few changes in a row are taken up at once. */
const BURST_MS = 60_000;
const LONGEST_WAIT_MS = 60_000;

/**
 * Spaces out the readings of one connection's lists by the work that they cause. Every server's calls wait while a
 * changed list is taken up, so a server that never stops changing must get only a small share of the gateway's time.
 */
export class ListThrottle {
  readonly #clock: Clock;
  /** The time at which the cost of the readings so far is paid off. */
  #paidAt = -Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get waitMs(): number {
    return Math.max(this.#paidAt - BURST_MS - this.#clock.monotonic(), 0);
  }

  /** Charges one reading, and returns whether it changed anything. */
  charge(before: Listing, after: Listing): boolean {
    const hasChanged = JSON.stringify(before) !== JSON.stringify(after);
    const known = new Set(listDefinitions(before));
    let cost = MS_PER_READING;
    for (const definition of listDefinitions(after)) {
      const work = !hasChanged ? 'compared' : known.has(definition) ? 'rebuilt' : 'changed';
      cost += MS_PER_DEFINITION[work] * Math.ceil(definition.length / CHARACTERS_PER_DEFINITION);
    }
    const now = this.#clock.monotonic();
    this.#paidAt = Math.min(Math.max(this.#paidAt, now) + cost, now + BURST_MS + LONGEST_WAIT_MS);
    return hasChanged;
  }
}

function listDefinitions({
  tools,
  prompts = [],
  resources = [],
  resourceTemplates = [],
}: Listing): RawJSON[] {
  return [...tools.map(({ definition }) => definition), ...prompts, ...resources, ...resourceTemplates];
}
