// Compares each list that arrives with the accepted definitions, and keeps those in step with the store.

import { createHmac } from 'node:crypto';
import { setImmediate as yieldToCalls } from 'node:timers/promises';
import { recordEvent } from '../../audit/entries.js';
import type { CommonServerConfig } from '../../config/config.js';
import type { Clock, Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { SerialQueue } from '../../platform/serial-queue.js';
import { plural, quote } from '../../platform/text.js';
import type { Keyring } from '../../store/keyring.js';
import type { Store } from '../../store/store.js';
import type { Listing } from '../../upstreams/upstream.js';
import type { RunningServer } from '../catalog/entries.js';
import { describeChanges } from './change-messages.js';
import { acceptFirstLists, type NewLists, type ReviewedList } from './first-lists.js';
import {
  type FirstList,
  loadPins,
  type ObservedDefinitions,
  recordFirstList,
  recordObserved,
  SHARED,
} from './pin-records.js';
import {
  findUnaccepted,
  isAccepted,
  type Pin,
  type PinMode,
  type Pins,
  readPins,
  subjectOf,
} from './pins.js';
import { ReportLimit } from './report-limit.js';
import { acceptHarmlessRoles } from './role-changes.js';
import { compareRoles, type RoleDifferences, readRolePins } from './role-pins.js';

interface PinRegistryOptions {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly commandLine: string;
  readonly clock: Clock;
  readonly output: Output;
  /** This is called with a sentence on the changes that clients do not get in full, each once, also across restarts. */
  onHeld(description: string): void;
}

/** One server's latest review. */
interface Review {
  readonly config: CommonServerConfig;
  readonly pins: Pins;
  readonly lists: ReadonlyMap<string, ReviewedList>;
  readonly observed: NonNullable<PendingWork['observed']>;
  /** The entry under which this process last had a list. */
  readonly entryDigest: string | undefined;
}

/** What the store has yet to be told, or asked, about one server. */
interface PendingWork {
  readonly firstList?: FirstList;
  readonly newLists?: NewLists;
  readonly observed?: ObservedDefinitions & { readonly roles?: RoleDifferences | undefined };
  readonly isStale?: boolean;
}

const RETRY_MS = 5000;
const SEE_DIFFS = '"gatehouse pins list" shows what differs';

/**
 * The accepted definitions, held in memory so that a list is judged in the same tick as it arrives and no
 * change is served while the store catches up.
 */
export class PinRegistry {
  /** This is called when definitions stop waiting, which another replica's copy of the server may still offer. */
  onWithdrawn: ((server: string) => void) | undefined;
  readonly #options: PinRegistryOptions;
  readonly #pins = new Map<string, Pins>();
  readonly #reviews = new Map<string, Review>();
  readonly #pending = new Map<string, PendingWork>();
  /** These are the saves, by server, that may yet accept a tool that its entries leave out. */
  readonly #accepting = new Map<string, Promise<void>>();
  /** Each server's `pin` mode under which the log has named all that waits. After that it names only new changes. */
  readonly #warnedUnder = new Map<string, PinMode>();
  readonly #reports: ReportLimit;
  readonly #unsubscribe: () => void;
  #listener: ((server: string) => void) | undefined;
  readonly #saves = new SerialQueue();
  #entryKey: ReturnType<Keyring['key']> | undefined;
  #retry: Timer | undefined;
  #isClosed = false;

  static async open(options: PinRegistryOptions): Promise<PinRegistry> {
    const registry = new PinRegistry(options);
    for (const [server, pins] of await loadPins(options.store.db, options.commandLine))
      registry.#pins.set(server, pins);
    return registry;
  }

  private constructor(options: PinRegistryOptions) {
    this.#options = options;
    this.#reports = new ReportLimit(options.clock, (server, count) => this.#summarize(server, count));
    this.#unsubscribe = options.store.subscribe('pins-changed', (server) => this.reload(server));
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
      this.#warnedUnder.delete(server);
      if (this.#pins.has(server)) this.#queue(server, { observed: { mode: 'off', lists: undefined } });
      return undefined;
    }

    // A review would take its hidden tools for withdrawn, or record again the pins that a command has dropped.
    if (source.config.isLeaving) return this.#pins.get(server);

    // A list that was stored by an earlier run is judged by the pins, but says nothing of what is offered now.
    const { config, upstream } = source;
    const shared = upstream.list();
    const live = [...(shared ? [[SHARED, shared] as const] : []), ...(upstream.listByGrant?.() ?? [])];
    const isKnown = ([grantID, listing]: readonly [string, Listing]): boolean =>
      before?.config === config && before.lists.get(grantID)?.listing === listing;
    // The list of a server that is on its way out must not bring back the pins that were just dropped.
    const pins =
      this.#pins.get(server) ?? (live.every(isKnown) ? undefined : this.#pinFirst(config, live[0]?.[1]));
    if (!pins) return undefined;
    const isSame = before?.config === config && before.pins === pins;
    if (isSame && live.every(isKnown) && live.length === before.lists.size) return pins;

    const lists = new Map(
      live.map(([grantID, listing]) => {
        const kept = isSame && isKnown([grantID, listing]) ? before.lists.get(grantID) : undefined;
        return [grantID, kept ?? reviewList(source, pins, grantID, listing)];
      }),
    );
    const unaccepted = new Map([...lists].map(([grantID, list]) => [grantID, list.unaccepted]));
    const roles = shared && compareRoles(config, pins, shared);
    const observed = { mode: config.pin, lists: unaccepted, roles };
    const arrived = new Map([...lists].filter(([grantID, { listing }]) => !isKnown([grantID, listing])));
    const entryDigest = arrived.size > 0 ? this.#digestEntry(config) : before?.entryDigest;
    this.#reviews.set(server, { config, pins, lists, observed, entryDigest });
    this.#queue(server, { observed });
    if (arrived.size > 0) {
      const unreported = entryDigest === before?.entryDigest ? undefined : entryDigest;
      this.#queueNewLists(server, pins, { mode: config.pin, entryDigest: unreported, lists: arrived });
    }
    return pins;
  }

  /** Returns a promise while the store decides whether a server's new tools came with an edit or a sign-in. */
  accepting(server: string): Promise<void> | undefined {
    return this.#accepting.get(server);
  }

  /** Reads a server's accepted definitions from the store again. `saved` tells when it is done. */
  reload(server: string): void {
    this.#queue(server, { isStale: true });
  }

  /** Has the listener build a server's entries again. */
  rebuild(server: string): void {
    this.#listener?.(server);
  }

  /** Tells the store again what a server offers here, after another replica has said otherwise. */
  remind(server: string, { isReminder }: { isReminder: boolean }): void {
    const observed = this.#reviews.get(server)?.observed;
    const pending = this.#pending.get(server)?.observed;
    const isNew = !isReminder || observed?.roles || [...(observed?.lists?.values() ?? [])].flat().length > 0;
    if (observed && isNew && (!pending || pending.isReminder))
      this.#queue(server, { observed: { ...observed, isReminder } });
  }

  get servers(): string[] {
    return [...this.#reviews.keys()];
  }

  /** Resolves once the store has been offered every change so far. */
  saved(): Promise<void> {
    return this.#saves.idle();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#unsubscribe();
    this.#retry?.stop();
    await this.#saves.idle();
    this.#reports.close();
    await this.#saves.idle();
  }

  #pinFirst(config: CommonServerConfig, listing: Listing | undefined): Pins {
    const all = listing ? [...readPins(listing), ...readRolePins(listing)] : [];
    const pins = new Map(all.map((pin) => [pin.tool, [pin]]));
    this.#pins.set(config.name, pins);
    const firstList = { pins: all, mode: config.pin, entryDigest: this.#digestEntry(config) };
    this.#queue(config.name, { firstList });
    return pins;
  }

  /** The hash is keyed, so that the store gives no way to guess a password in the entry. */
  #digestEntry({ entryDigest = '' }: CommonServerConfig): string {
    this.#entryKey ??= this.#options.keyring.key('pinned-entry');
    return createHmac('sha256', this.#entryKey).update(entryDigest).digest('hex');
  }

  #queueNewLists(server: string, pins: Pins, next: NewLists): void {
    // Of two lists under one entry, only the earlier can be the first since an edit or a sign-in.
    const earlier = next.entryDigest === undefined ? this.#pending.get(server)?.newLists : undefined;
    const newLists = earlier ? { ...earlier, lists: new Map([...next.lists, ...earlier.lists]) } : next;
    this.#queue(server, { newLists });
    const hasNew = ({ unaccepted }: ReviewedList): boolean => unaccepted.some(({ tool }) => !pins.has(tool));
    if (next.mode !== 'keep' || ![...next.lists.values()].some(hasNew)) return;
    const saving = this.#saves.idle();
    this.#accepting.set(server, saving);
    void saving.then(() => this.#accepting.get(server) === saving && this.#accepting.delete(server));
  }

  #queue(server: string, work: PendingWork): void {
    if (this.#isClosed) return;
    this.#pending.set(server, { ...this.#pending.get(server), ...work });
    void this.#saves.run(() => this.#save(server));
  }

  async #save(server: string): Promise<void> {
    const work = this.#pending.get(server);
    this.#pending.delete(server);
    try {
      if (work) await this.#exchange(server, work);
      // Each exchange is a commit, and one save of the config may bring one for every server.
      if (work && this.#pending.size > 0) await yieldToCalls();
    } catch (error) {
      this.#pending.set(server, { ...work, ...this.#pending.get(server) });
      if (this.#retry || this.#isClosed) return;
      this.#options.output.warn(`the pins of server "${server}" could not be stored: ${messageOf(error)}`);
      this.#retry = this.#options.clock.after(RETRY_MS, () => {
        this.#retry = undefined;
        for (const name of this.#pending.keys()) this.#queue(name, {});
      });
    }
  }

  async #exchange(server: string, { firstList, newLists, observed, isStale }: PendingWork): Promise<void> {
    const { store, commandLine, clock } = this.#options;
    const key = { commandLine, server };
    let mustReload = isStale;
    let unseen: readonly Pin[] = [];
    if (firstList || observed) {
      const recorded = await store.transact(async ({ db, publish }) => {
        const now = clock.now();
        const isFirst = firstList !== undefined && (await recordFirstList(db, key, firstList, now));
        const hasAccepted = newLists !== undefined && (await acceptFirstLists(db, key, newLists, now));
        const settled = observed?.roles && (await acceptHarmlessRoles(db, key, observed.roles, now));
        // A replica that has not listed the server yet would take its own first list for the accepted one.
        if ((isFirst && store.dialect === 'postgres') || hasAccepted || settled?.hasWritten)
          await publish('pins-changed', server);
        mustReload ||= hasAccepted || (firstList !== undefined && !isFirst);
        const limits = { now, maxEntries: this.#reports.left(server) };
        return observed && recordObserved(db, key, { ...observed, waitingRoles: settled?.waiting }, limits);
      });
      if (recorded?.hasWithdrawn) this.onWithdrawn?.(server);
      unseen = recorded?.unseen ?? [];
      // Another replica may have accepted these a moment ago, and its event is still on its way.
      mustReload ||= recorded?.hasAcceptedOffers;
    }
    if (mustReload) await this.#reload(server);
    if (observed) this.#report(server, observed, unseen);
  }

  async #reload(server: string): Promise<void> {
    const { store, commandLine } = this.#options;
    const stored = (await loadPins(store.db, commandLine, server)).get(server);
    if (stored) {
      this.#pins.set(server, stored);
      this.#listener?.(server);
    } else if (!this.#pending.get(server)?.firstList) {
      this.#pins.delete(server);
    }
  }

  #report(server: string, { mode, lists }: ObservedDefinitions, unseen: readonly Pin[]): void {
    const { output, onHeld } = this.#options;
    const pins = this.#pins.get(server);
    if (!pins || !lists?.size) return;
    const describe = (changed: readonly Pin[]): string =>
      describeChanges(
        server,
        changed.map(({ tool }) => tool),
        mode,
        pins,
      );
    const waiting = this.#warnedUnder.get(server) === mode ? [] : [...lists.values()].flat();
    this.#warnedUnder.set(server, mode);
    const reported = this.#reports.left(server) > 0 ? unseen : [];
    const warned = [...waiting.filter((pin) => !isAccepted(pins, pin)), ...reported];
    if (warned.length > 0) output.warn(`warning: ${describe(warned)}. ${SEE_DIFFS}`);
    if (mode !== 'warn' && reported.length > 0) onHeld(describe(reported));
    this.#reports.spend(server, unseen.length);
  }

  #summarize(server: string, count: number): void {
    const { store, clock, output, onHeld } = this.#options;
    const detail = `${plural(count, 'more definition')}, too many to report one by one`;
    const description = `server ${quote(server)} has changed ${detail}`;
    output.warn(`warning: ${description}. ${SEE_DIFFS}`);
    if (this.#reviews.get(server)?.config.pin !== 'warn') onHeld(description);
    this.#saves
      .run(() => recordEvent(store.db, clock.now(), { kind: 'pin', outcome: 'changed', server, detail }))
      .catch((error) =>
        output.warn(`the changes of server "${server}" were not audited: ${messageOf(error)}`),
      );
  }
}

function reviewList(
  { config, upstream }: RunningServer,
  pins: Pins,
  grantID: string,
  listing: Listing,
): ReviewedList {
  // A grant gets the shared list's instructions, unless its user has an account of their own.
  const isServed = ({ tool }: Pin): boolean =>
    grantID === SHARED || upstream.accounts !== undefined || subjectOf(tool).type !== 'instructions';
  return { listing, unaccepted: findUnaccepted(config, pins, listing).filter(isServed) };
}
