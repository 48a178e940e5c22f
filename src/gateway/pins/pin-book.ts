import type { CommonServerConfig } from '../../config/config.js';
import type { Clock, Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import type { Store } from '../../store/store.js';
import type { Listing } from '../../upstreams/upstream.js';
import type { RunningServer } from '../entries.js';
import { describeChanges } from './describe-changes.js';
import { loadPins, recordFirstList, recordSighting, SHARED, type Sighting } from './pin-records.js';
import { findUnaccepted, type Pin, type Pins, readPins } from './pins.js';
import { compareRoles, type RoleDifferences, readRolePins, roleOf } from './role-pins.js';
import { settleRoles } from './settle-roles.js';

export interface PinBookOptions {
  readonly store: Store;
  readonly commandLine: string;
  readonly clock: Clock;
  readonly output: Output;
  /** Told of held definitions, each once, also across restarts. */
  onHeld(server: string, tools: readonly string[]): void;
}

/** One server's latest review. */
interface Review {
  readonly config: CommonServerConfig;
  readonly pins: Pins;
  readonly lists: ReadonlyMap<string, { readonly listing: Listing; readonly unaccepted: readonly Pin[] }>;
  readonly sighting: NonNullable<Backlog['sighting']>;
}

/** What the store has yet to be told, or asked, about one server. */
interface Backlog {
  readonly firstList?: readonly Pin[];
  readonly sighting?: Sighting & { readonly roles?: RoleDifferences | undefined };
  readonly isStale?: boolean;
}

const RETRY_MS = 5000;

/**
 * The accepted definitions, held in memory so that a list is judged in the same tick as it arrives and no
 * change is served while the store catches up.
 */
export class PinBook {
  /** Told when definitions stop waiting, which another replica's copy of the server may still offer. */
  onWithdrawn: ((server: string) => void) | undefined;
  readonly #options: PinBookOptions;
  readonly #pins = new Map<string, Pins>();
  readonly #reviews = new Map<string, Review>();
  readonly #backlog = new Map<string, Backlog>();
  readonly #unsubscribe: () => void;
  #listener: ((server: string) => void) | undefined;
  #saving: Promise<void> = Promise.resolve();
  #retry: Timer | undefined;
  #isClosed = false;

  static async open(options: PinBookOptions): Promise<PinBook> {
    const book = new PinBook(options);
    for (const [server, pins] of await loadPins(options.store.db, options.commandLine))
      book.#pins.set(server, pins);
    return book;
  }

  private constructor(options: PinBookOptions) {
    this.#options = options;
    this.#unsubscribe = options.store.subscribe('pins-changed', (server) =>
      this.#queue(server, { isStale: true }),
    );
  }

  /** Calls the listener after a server's accepted definitions have changed in the store. */
  listen(listener: (server: string) => void): void {
    this.#listener = listener;
  }

  /**
   * Records a running server's first list, or what is new in its lists, and returns the pins that its entries
   * go by. Undefined if it has none, and then every definition counts as accepted.
   */
  review(server: string, source: RunningServer | undefined): Pins | undefined {
    const before = this.#reviews.get(server);
    if (!source || source.config.pin === 'off') {
      this.#reviews.delete(server);
      if (this.#pins.has(server)) this.#queue(server, { sighting: { holds: false, lists: undefined } });
      return undefined;
    }

    // A list that was stored by an earlier run is judged by the pins, but says nothing of what is offered now.
    const { config, upstream } = source;
    const shared = upstream.list();
    const live = [...(shared ? [[SHARED, shared] as const] : []), ...(upstream.listByGrant?.() ?? [])];
    const isKnown = ([grantID, listing]: readonly [string, Listing]): boolean =>
      before?.config === config && before.lists.get(grantID)?.listing === listing;
    // The list of a server that is on its way out must not bring back the pins that were just dropped.
    const pins =
      this.#pins.get(server) ?? (live.every(isKnown) ? undefined : this.#pinFirst(server, live[0]?.[1]));
    if (!pins) return undefined;
    const isSame = before?.config === config && before.pins === pins;
    if (isSame && live.every(isKnown) && live.length === before.lists.size) return pins;

    const lists = new Map(
      live.map(([grantID, listing]) => {
        const kept = isSame && isKnown([grantID, listing]) ? before.lists.get(grantID) : undefined;
        return [grantID, kept ?? { listing, unaccepted: findUnaccepted(config, pins, listing) }];
      }),
    );
    const unaccepted = new Map([...lists].map(([grantID, list]) => [grantID, list.unaccepted]));
    const roles = shared && compareRoles(config, pins, shared);
    const sighting = { holds: config.pin === 'hold', lists: unaccepted, roles };
    this.#reviews.set(server, { config, pins, lists, sighting });
    this.#queue(server, { sighting });
    this.#warn(
      config,
      before?.config.pin === config.pin ? before : undefined,
      [...unaccepted.values()].flat(),
    );
    return pins;
  }

  /** Has the listener build a server's entries again. */
  rebuild(server: string): void {
    this.#listener?.(server);
  }

  /** Tells the store again what a server offers here, after another replica has said otherwise. */
  remind(server: string, { isReminder }: { isReminder: boolean }): void {
    const sighting = this.#reviews.get(server)?.sighting;
    const pending = this.#backlog.get(server)?.sighting;
    const isNews = !isReminder || sighting?.roles || [...(sighting?.lists?.values() ?? [])].flat().length > 0;
    if (sighting && isNews && (!pending || pending.isReminder))
      this.#queue(server, { sighting: { ...sighting, isReminder } });
  }

  get servers(): string[] {
    return [...this.#reviews.keys()];
  }

  /** Resolves once the store has been offered every change so far. */
  saved(): Promise<void> {
    return this.#saving;
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#unsubscribe();
    this.#retry?.stop();
    return this.#saving;
  }

  #pinFirst(server: string, listing: Listing | undefined): Pins {
    const firstList = listing ? [...readPins(listing), ...readRolePins(listing)] : [];
    const pins = new Map(firstList.map((pin) => [pin.tool, [pin]]));
    this.#pins.set(server, pins);
    this.#queue(server, { firstList });
    return pins;
  }

  #warn(config: CommonServerConfig, before: Review | undefined, unaccepted: readonly Pin[]): void {
    const warned = new Set(
      [...(before?.lists.values() ?? [])].flatMap((list) => list.unaccepted.map(({ digest }) => digest)),
    );
    const tools = new Set(unaccepted.filter(({ digest }) => !warned.has(digest)).map(({ tool }) => tool));
    if (tools.size === 0) return;
    this.#options.output.warn(
      `warning: ${describeChanges(config.name, [...tools], config.pin === 'hold')}. "gatehouse pins list" shows what differs`,
    );
  }

  #queue(server: string, work: Backlog): void {
    if (this.#isClosed) return;
    this.#backlog.set(server, { ...this.#backlog.get(server), ...work });
    this.#saving = this.#saving.then(() => this.#save(server));
  }

  async #save(server: string): Promise<void> {
    const work = this.#backlog.get(server);
    this.#backlog.delete(server);
    try {
      if (work) await this.#exchange(server, work);
    } catch (error) {
      this.#backlog.set(server, { ...work, ...this.#backlog.get(server) });
      if (this.#retry || this.#isClosed) return;
      this.#options.output.warn(`the pins of server "${server}" could not be stored: ${messageOf(error)}`);
      this.#retry = this.#options.clock.after(RETRY_MS, () => {
        this.#retry = undefined;
        for (const name of this.#backlog.keys()) this.#queue(name, {});
      });
    }
  }

  async #exchange(server: string, { firstList, sighting, isStale }: Backlog): Promise<void> {
    const { store, commandLine, clock, output, onHeld } = this.#options;
    const key = { commandLine, server };
    let isOvertaken = false;
    if (firstList || sighting) {
      const { news, hasWithdrawn } = await store.transact(async ({ db, publish }) => {
        isOvertaken = firstList !== undefined && !(await recordFirstList(db, key, firstList, clock.now()));
        // A replica that has not listed the server yet would take its own first list for the accepted one.
        if (firstList && !isOvertaken && store.dialect === 'postgres') await publish('pins-changed', server);
        if (!sighting) return { news: [], hasWithdrawn: false };
        const settled = sighting.roles && (await settleRoles(db, key, sighting.roles, clock.now()));
        if (settled?.hasWritten) await publish('pins-changed', server);
        return recordSighting(db, key, { ...sighting, waitingRoles: settled?.waiting }, clock.now());
      });
      if (hasWithdrawn) this.onWithdrawn?.(server);
      // Only the store knows whether anybody holds a role, so these are not warned of with the tools.
      const roles = news.filter((pin) => roleOf(pin) !== undefined).map(({ tool }) => tool);
      if (roles.length > 0)
        output.warn(
          `warning: ${describeChanges(server, roles, true)}. "gatehouse pins list" shows what differs`,
        );
      if (sighting?.holds && news.length > 0) onHeld(server, [...new Set(news.map(({ tool }) => tool))]);
    }
    if (!isStale && !isOvertaken) return;

    const stored = (await loadPins(store.db, commandLine, server)).get(server);
    if (stored) {
      this.#pins.set(server, stored);
      this.#listener?.(server);
    } else if (!this.#backlog.get(server)?.firstList) {
      this.#pins.delete(server);
    }
  }
}
