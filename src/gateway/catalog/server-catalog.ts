// One server's part of the catalog.
import type { Grant } from '../../access/grants/grant.js';
import type { Profiles } from '../../access/grants/rules.js';
import type { InactiveServer, ServerConfig } from '../../config/config.js';
import type { Confinement, Listing } from '../../upstreams/upstream.js';
import type { UserAccounts } from '../../upstreams/user-accounts.js';
import { chooseInstructions } from '../pins/pins.js';
import { ToolChecks } from './definition-checks.js';
import {
  type CatalogEntries,
  type CatalogEntry,
  type EntrySource,
  type ListKind,
  NO_ENTRIES,
  type RunningServer,
} from './entries.js';
import { buildEntries } from './entry-builder.js';
import { buildLinkEntries, PLACEHOLDER_LISTING, withUnlistedLink } from './link-tool.js';
import { withOwnNames } from './own-names.js';
import { applyProfiles } from './profile-entries.js';
import type { ServerState } from './server-records.js';
import { mergeRoles } from './server-roles.js';

export type Server = RunningServer | InactiveServer;

export interface ServerSummary {
  readonly name: string;
  readonly state: ServerState;
  readonly cause: string | undefined;
  /** A server that is disabled, or whose entry is faulty, has none. It holds secrets. */
  readonly config?: ServerConfig;
  readonly confinement?: Confinement | undefined;
  /** The list leaves out `all` and `read`. The built-in `prompts` is among them only if the server may have some. */
  readonly roles: readonly string[];
  /** These are the profiles in force, whether or not they cover any of it. */
  readonly profiles?: Profiles | undefined;
  /** These are the tools that clients are shown. */
  readonly tools: readonly CatalogEntry[];
  /** Its prompts, resources and templates. */
  readonly items: readonly CatalogEntry[];
}

const WARNINGS_PER_LIST = 20;

export function nameOf(server: Server): string {
  return 'upstream' in server ? server.config.name : server.name;
}

/** A server has a creation time only if its name may have been another's, from which it must inherit nothing. */
export function createdAtOf(server: Server): number | undefined {
  return 'upstream' in server && 'createdAt' in server.config ? Number(server.config.createdAt) : undefined;
}

export class ServerCatalog {
  readonly name: string;
  server: Server;
  /** The latest that is known, which may be from an earlier connection or an earlier run. */
  listing: Listing | undefined;
  /** This is the creation time of the server that `listing` came from. */
  createdAt: number | undefined;
  position = -1;
  entries: CatalogEntries = NO_ENTRIES;
  /** Counts the changes of its entries. */
  version = 0;
  #profiles: Profiles | undefined;
  #pins: EntrySource['pins'];
  #byGrant = new Map<string, { listing: Listing; entries: CatalogEntries }>();
  readonly #withOwnNames = new WeakMap<CatalogEntries, CatalogEntries>();
  readonly #checks = new ToolChecks();
  #buildProblems: readonly string[] = [];
  #warned: ReadonlySet<string> = new Set();

  constructor(server: Server, listing: Listing | undefined) {
    this.name = nameOf(server);
    this.server = server;
    this.listing = listing;
  }

  get running(): RunningServer | undefined {
    return 'upstream' in this.server ? this.server : undefined;
  }

  /** A server has these if each user has their own account there. `listing` and `entries` are then only the way to link. */
  get accounts(): UserAccounts | undefined {
    return this.running?.upstream.accounts;
  }

  entriesFor(grantID: string): CatalogEntries {
    return this.#byGrant.get(grantID)?.entries ?? this.entries;
  }

  /** Gives the grant's entries under the names that they have at its path. */
  entriesAt({ id, path }: Grant): CatalogEntries {
    const entries = this.entriesFor(id);
    if (path !== this.name) return entries;
    const renamed = this.#withOwnNames.get(entries) ?? withOwnNames(entries);
    this.#withOwnNames.set(entries, renamed);
    return renamed;
  }

  prefixAt({ path }: Grant): string {
    return path === this.name ? '' : (this.running?.config.prefix ?? '');
  }

  listingFor(grantID: string): Listing | undefined {
    return this.#byGrant.get(grantID)?.listing ?? this.listing;
  }

  hasResources(grantID: string): boolean {
    return this.listingFor(grantID)?.handshake.features.includes('resources') === true;
  }

  hasOwnEntries(grantID: string): boolean {
    // Every list asks this, also for a grant that only holds a stream here and must hear of a link made elsewhere.
    this.accounts?.discoverGrant(grantID);
    return this.#byGrant.has(grantID);
  }

  /** The instructions that this grant gets. Only where each user has an account are they the grant's own. */
  instructionsFor(grantID: string): string | undefined {
    const { accounts, running } = this;
    const listing = (accounts && this.#byGrant.get(grantID)?.listing) ?? this.listing;
    const offered = listing?.handshake.instructions;
    return running && chooseInstructions(offered, running.config.pin, this.#pins, accounts !== undefined);
  }

  /**
   * Builds entries for each listing that is new, or with `force` for all, and applies new profiles to the rest.
   * Returns the problems that were not there before, or undefined if nothing has changed.
   */
  refresh(
    { names, pins, profiles }: Pick<EntrySource, 'names' | 'pins'> & { profiles: Profiles },
    force: boolean,
  ): string[] | undefined {
    const { running: source, accounts } = this;
    const hasNewProfiles = profiles !== this.#profiles;
    let buildProblems: string[] | undefined = force ? [] : undefined;
    const profileProblems: string[] = [];
    const withProfiles = (entries: CatalogEntries): CatalogEntries =>
      profiles.size === 0 && !entries.profiles
        ? entries
        : applyProfiles(entries, profiles, (problem) => profileProblems.push(problem));
    const keep = (entries: CatalogEntries): CatalogEntries =>
      hasNewProfiles ? withProfiles(entries) : entries;
    const build = (listing: Listing | undefined): CatalogEntries => {
      buildProblems ??= [];
      const warn = (problem: string): void => void buildProblems?.push(problem);
      if (!source || !listing) return NO_ENTRIES;
      if (listing === PLACEHOLDER_LISTING) return withProfiles(buildLinkEntries({ source, names, warn }));
      const entries = buildEntries({ source, listing, names, pins, checks: this.#checks, warn });
      this.#checks.prune();
      return withProfiles(accounts ? withUnlistedLink(entries, this.entries) : entries);
    };

    // The placeholder replaces what a shared sign-in once listed, and is no list of a server that is shared again.
    const kept = source && this.listing === PLACEHOLDER_LISTING ? undefined : this.listing;
    const latest = accounts ? PLACEHOLDER_LISTING : (source?.upstream.list() ?? kept);
    const isNew = latest !== this.listing;
    // Most reconnections bring the lists that we had, and a thousand servers may reconnect at once.
    if (force || (isNew && (pins !== this.#pins || JSON.stringify(latest) !== JSON.stringify(this.listing))))
      this.entries = build(latest);
    else this.entries = keep(this.entries);
    this.#pins = pins;
    this.#profiles = profiles;
    this.listing = latest;
    const before = this.#byGrant;
    this.#byGrant = new Map();
    // A user's grants may have one listing between them.
    const known = new Map(
      force ? [] : [...before.values()].map(({ listing, entries }) => [listing, entries]),
    );
    const built = new Map<Listing, CatalogEntries>();
    let changed = hasNewProfiles;
    for (const [grantID, listing] of source?.upstream.listByGrant?.() ?? []) {
      const earlier = known.get(listing);
      const entries = built.get(listing) ?? (earlier ? keep(earlier) : build(listing));
      built.set(listing, entries);
      this.#byGrant.set(grantID, { listing, entries });
      changed ||= entries !== before.get(grantID)?.entries;
    }
    changed ||= buildProblems !== undefined;
    if (!changed && before.size === this.#byGrant.size) return isNew ? [] : undefined;
    this.version++;

    this.#buildProblems = buildProblems ?? this.#buildProblems;
    const problems = new Set([...this.#buildProblems, ...profileProblems]);
    const newProblems = [...problems].filter((problem) => !this.#warned.has(problem));
    if (changed) this.#warned = problems;
    const more = newProblems.length - WARNINGS_PER_LIST;
    return more > 0
      ? [...newProblems.slice(0, WARNINGS_PER_LIST), `has ${more} more problems of such kinds`]
      : newProblems;
  }

  summarize(): ServerSummary {
    const { name, server, listing, entries } = this;
    if (!('upstream' in server)) {
      const state = server.kind === 'broken' ? 'offline' : 'disabled';
      return { name, state, cause: server.cause, roles: [], tools: [], items: [] };
    }
    const { state, cause } = server.upstream.status();
    // Where each user has an account, nobody knows the server's lists before they have linked it.
    const builtIn = entries.prompts.size > 0 || this.accounts ? ['prompts'] : [];
    const roles = [...new Set([...builtIn, ...mergeRoles(server.config, listing).keys()])].filter(
      (role) => role !== 'read' && role !== 'all',
    );
    const listed = (kind: ListKind): CatalogEntry[] =>
      [...entries[kind].values()].filter((entry) => entry.listed);
    const items = [...listed('prompts'), ...listed('resources'), ...listed('resourceTemplates')];
    const confinement = server.upstream.confinement?.();
    const config = server.config as ServerConfig;
    return {
      name,
      state,
      cause,
      config,
      confinement,
      roles,
      profiles: this.#profiles,
      tools: listed('tools'),
      items,
    };
  }
}
