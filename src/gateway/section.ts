import type { InactiveServer } from '../config/config.js';
import type { Listing } from '../upstreams/upstream.js';
import { type Build, buildEntries, mergeRoles } from './build-entries.js';
import { type Entries, type Entry, NO_ENTRIES, type RunningServer } from './entries.js';
import type { ServerState } from './upstream-records.js';

export type Server = RunningServer | InactiveServer;

export interface ServerSummary {
  readonly name: string;
  readonly state: ServerState;
  readonly cause: string | undefined;
  /** Beside `all` and `read`. */
  readonly roles: readonly string[];
  /** Those that are listed. */
  readonly tools: readonly Entry[];
  /** Its prompts, resources and templates. */
  readonly items: readonly Entry[];
}

const WARNINGS_PER_LIST = 20;

export function nameOf(server: Server): string {
  return 'upstream' in server ? server.config.name : server.name;
}

/** Set for a server whose name may have been another's, of which it must inherit nothing. */
export function createdAtOf(server: Server): number | undefined {
  return 'upstream' in server && 'createdAt' in server.config ? Number(server.config.createdAt) : undefined;
}

/** One server's part of the catalog. */
export class Section {
  readonly name: string;
  server: Server;
  /** The latest that is known, which may be from an earlier connection or an earlier run. */
  listing: Listing | undefined;
  /** Of the server that `listing` came from. */
  createdAt: number | undefined;
  position = -1;
  entries: Entries = NO_ENTRIES;
  /** Counts the changes of its entries. */
  version = 0;
  #pins: Build['pins'];
  #byGrant = new Map<string, { listing: Listing; entries: Entries }>();
  #warned: ReadonlySet<string> = new Set();

  constructor(server: Server, listing: Listing | undefined) {
    this.name = nameOf(server);
    this.server = server;
    this.listing = listing;
  }

  get running(): RunningServer | undefined {
    return 'upstream' in this.server ? this.server : undefined;
  }

  entriesFor(grantID: string): Entries {
    return this.#byGrant.get(grantID)?.entries ?? this.entries;
  }

  hasOwnEntries(grantID: string): boolean {
    return this.#byGrant.has(grantID);
  }

  /**
   * Builds entries for each listing that is new, or with `force` for all. Returns the problems that were not
   * there before, or undefined if nothing has changed.
   */
  refresh(names: Build['names'], force: boolean, pins: Build['pins']): string[] | undefined {
    const source = this.running;
    const problems = new Set<string>();
    let changed = force;
    const build = (listing: Listing | undefined): Entries => {
      changed = true;
      return source && listing
        ? buildEntries({ source, listing, names, pins, warn: (problem) => problems.add(problem) })
        : NO_ENTRIES;
    };

    const latest = source?.upstream.list() ?? this.listing;
    const isNew = latest !== this.listing;
    // Most reconnections bring the lists that we had, and a thousand servers may reconnect at once.
    if (
      force ||
      (isNew && (pins !== this.#pins || JSON.stringify(latest) !== JSON.stringify(this.listing)))
    ) {
      this.entries = build(latest);
      this.#pins = pins;
    }
    this.listing = latest;
    const before = this.#byGrant;
    this.#byGrant = new Map();
    for (const [grantID, listing] of source?.upstream.listByGrant?.() ?? []) {
      const known = before.get(grantID);
      this.#byGrant.set(
        grantID,
        !force && known?.listing === listing ? known : { listing, entries: build(listing) },
      );
    }
    if (!changed && before.size === this.#byGrant.size) return isNew ? [] : undefined;
    this.version++;

    const news = [...problems].filter((problem) => !this.#warned.has(problem));
    if (changed) this.#warned = problems;
    const more = news.length - WARNINGS_PER_LIST;
    return more > 0 ? [...news.slice(0, WARNINGS_PER_LIST), `has ${more} more problems of such kinds`] : news;
  }

  summarize(): ServerSummary {
    const { name, server, listing, entries } = this;
    if (!('upstream' in server)) {
      const state = server.kind === 'broken' ? 'offline' : 'disabled';
      return { name, state, cause: server.cause, roles: [], tools: [], items: [] };
    }
    const { state, cause } = server.upstream.status();
    const roles = [...mergeRoles(server.config, listing).keys()].filter(
      (role) => role !== 'read' && role !== 'all',
    );
    const listed = (kind: keyof Entries): Entry[] =>
      [...entries[kind].values()].filter((entry) => entry.listed);
    const items = [...listed('prompts'), ...listed('resources'), ...listed('resourceTemplates')];
    return { name, state, cause, roles, tools: listed('tools'), items };
  }
}
