// A connection's lists of tools, prompts and resources, which are read again when they change.
import { Cancellation } from '../../mcp/cancellation.js';
import { eraOf, FAMILIES, type Family } from '../../mcp/protocol.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import { type Clock, sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Listing } from '../upstream.js';
import { RequestFailed } from './handshake.js';
import { readFamily } from './list-pages.js';
import type { MCPConnection } from './mcp-connection.js';

interface LiveListingOptions {
  readonly connection: MCPConnection;
  readonly clock: Clock;
  readonly timeoutMs: number;
  readonly isChild: boolean;
  onChange(listing: Listing): void;
  warn(problem: string): void;
}

/** The least time between two readings of one list, however short it is. */
const GAP_MS = 100;
/** A longer wait is taken in steps, so that no timer outlasts its connection for long. */
const STEP_MS = 1000;
/** How long the list of a server that announces no changes is cached. */
const FRESH_MS = 5000;
/** A remote server may promise announcements and have no stream for them, or be replaced behind its address. */
const REMOTE_FRESH_MS = 60_000;
/** How long a starting server's prompts and resources may keep its tools waiting. */
const OTHER_LISTS_MS = 30_000;

export class LiveListing {
  readonly #options: LiveListingOptions;
  readonly #stale = new Set<Family>();
  readonly #readAt = new Map<Family, number>();
  readonly #throttle: ListThrottle;
  #listing: Listing;
  #reading: Promise<void> | undefined;

  constructor(options: LiveListingOptions) {
    this.#options = options;
    this.#throttle = new ListThrottle(options.clock);
    this.#listing = { handshake: options.connection.handshake, tools: [], roles: {} };
  }

  get current(): Listing {
    return this.#listing;
  }

  /** The first reading. A server that cannot list its tools is of no use, but it may fail its other lists. */
  async start(): Promise<void> {
    const { connection, warn } = this.#options;
    connection.onListChanged((family) => this.#markStale(family));
    const first = Promise.all(
      FAMILIES.map((family) =>
        family === 'tools'
          ? this.#read(family)
          : this.#readWithin(OTHER_LISTS_MS, family).catch((error) => {
              if (connection.isClosed || !(error instanceof RequestFailed)) throw error;
              warn(`has its ${family} left out, because ${messageOf(error)}`);
            }),
      ),
    );
    this.#reading = first.then(
      () => this.#readStale(),
      () => {},
    );
    await first;
  }

  /** The first reading of a server that may have been listed before. A list that is not read stays as it was. */
  async resume(earlier: Listing | undefined, families: readonly Family[]): Promise<void> {
    const { connection } = this.#options;
    const { tools = [], prompts = [], resources = [], resourceTemplates = [] } = earlier ?? {};
    const has = (family: Family): boolean => connection.handshake.features.includes(family);
    this.#listing = {
      ...this.#listing,
      ...(has('tools') && { tools }),
      ...(has('prompts') && { prompts }),
      ...(has('resources') && { resources, resourceTemplates }),
    };
    connection.onListChanged((family) => this.#markStale(family));
    const first = Promise.all(families.map((family) => this.#readOrKeep(family)));
    this.#reading = first.then(() => this.#readStale());
    await first;
  }

  freshen(family: Family): Promise<void> | undefined {
    const { connection, clock, isChild } = this.#options;
    const isAnnounced = connection.handshake.features.includes(`${family}.listChanged`);
    const age = clock.monotonic() - (this.#readAt.get(family) ?? Infinity);
    if (isAnnounced ? !isChild && age > REMOTE_FRESH_MS : age > FRESH_MS) this.#markStale(family);
    return this.reading;
  }

  /** The reading that is under way, unless the throttle holds it back. */
  get reading(): Promise<void> | undefined {
    return this.#throttle.waitMs > 0 ? undefined : this.#reading;
  }

  #markStale(family: Family): void {
    this.#stale.add(family);
    this.#reading ??= this.#readStale();
  }

  async #readStale(): Promise<void> {
    const { connection, clock, onChange } = this.#options;
    // Lets the caller store this promise before the end below clears it.
    await undefined;
    for (const family of this.#stale) {
      const wait = (this.#readAt.get(family) ?? -Infinity) + GAP_MS - clock.monotonic();
      if (wait > 0) await sleep(clock, Math.min(wait, GAP_MS));
      while (this.#throttle.waitMs > 0 && !connection.isClosed)
        await sleep(clock, Math.min(this.#throttle.waitMs, STEP_MS));
      this.#stale.delete(family);
      if (connection.isClosed) break;
      const before = this.#listing;
      await this.#readOrKeep(family);
      if (this.#throttle.charge(before, this.#listing)) onChange(this.#listing);
    }
    this.#reading = undefined;
  }

  #readOrKeep(family: Family): Promise<void> {
    const { connection, timeoutMs, warn } = this.#options;
    return this.#readWithin(timeoutMs, family).catch((error) => {
      if (!connection.isClosed) warn(`keeps its earlier list of ${family}, because ${messageOf(error)}`);
    });
  }

  #readWithin(ms: number, family: Family): Promise<void> {
    const late = new Cancellation();
    const deadline = this.#options.clock.after(ms, () => late.cancel('timed out'));
    return this.#read(family, late).finally(() => deadline.stop());
  }

  async #read(family: Family, cancellation?: Cancellation): Promise<void> {
    const { connection, clock, warn } = this.#options;
    if (!connection.handshake.features.includes(family)) return;
    this.#readAt.set(family, clock.monotonic());
    const part = await readFamily(
      (method, params) => connection.request(method, params, cancellation),
      family,
      { era: eraOf(connection.handshake.protocolVersion), warn },
    );
    this.#listing = { ...this.#listing, ...part };
  }
}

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
class ListThrottle {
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
