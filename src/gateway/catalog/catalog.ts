// The catalog merges the lists of all upstreams, and maps each exposed name to its server.
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { covers, type Grant, isWithin } from '../../access/grants/grant.js';
import type { Profiles } from '../../access/grants/rules.js';
import { type FindLimits, indexLimits, type ServerLimits } from '../../access/grants/server-limits.js';
import type { Era } from '../../mcp/protocol.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import { type Clock, within } from '../../platform/clock.js';
import type { Output } from '../../platform/output.js';
import { OWNER_ID } from '../../store/tables.js';
import type { PinRegistry } from '../pins/pin-registry.js';
import { type CatalogEntry, definitionFor, type ListKind } from './entries.js';
import { ExposedNames } from './exposed-names.js';
import { createDefinitionExposer } from './exposed-uris.js';
import { ListSections } from './list-sections.js';
import { RecordSaver } from './record-saver.js';
import { createdAtOf, nameOf, type Server, ServerCatalog, type ServerSummary } from './server-catalog.js';
import type { RecordChanges, ServerRecord } from './server-records.js';

export interface CatalogOptions {
  readonly servers: readonly Server[];
  readonly profiles: Profiles;
  readonly records: readonly ServerRecord[];
  save(changes: RecordChanges): Promise<void>;
  readonly pins: PinRegistry;
  /** This is called with each new problem in a server's lists. */
  onProblem(server: string, problem: string): void;
  readonly clock: Clock;
  readonly output: Output;
}

/** A list, as the definitions of each server that has any in it. */
export type Definitions = readonly (readonly RawJSON[])[];

interface Reached {
  readonly server: ServerCatalog;
  readonly limits: ServerLimits;
}

type Listener = (changed: readonly ServerCatalog[]) => void;

/** This is under the 10 s that the most hurried clients allow a server to start. */
const START_WAIT_MS = 8000;
const CACHED_LIST_BYTES = 32 * 1024 * 1024;
/** A list takes only this much for a definition that it shares with the catalog. */
const BYTES_PER_REFERENCE = 8;

/** The feature of a connection that runs every request as the owner, and so is not offered to other users. */
const OWNER_REACH = 'reach.owner';

const CLIENT_LIMITS = [
  { count: 256, effect: 'Claude Cowork silently drops the rest, and VS Code takes only 128' },
  { count: 128, effect: 'VS Code takes no more in one request' },
];

/** A grant's lists leave out what it does not cover, so that no client can tell ungranted from unknown. */
export class Catalog {
  /** Resolves once every upstream has started or failed, or a client could wait no longer. */
  readonly settled: Promise<unknown>;
  isSettled = false;
  /** Resolves once the latest reload has put its servers in place. */
  replaced: Promise<unknown> = Promise.resolve();
  profiles: Profiles = new Map();
  readonly #options: CatalogOptions;
  #servers: readonly ServerCatalog[] = [];
  readonly #names = { tool: new ExposedNames(), prompt: new ExposedNames() };
  readonly #serversByName = new Map<string, ServerCatalog>();
  readonly #listeners = new Set<Listener>();
  /** These two spare the work of each open stream, whose lists are compared after every change. */
  #limits = new WeakMap<Grant, FindLimits>();
  #reached = new WeakMap<Grant, readonly Reached[]>();
  readonly #sections = new ListSections();
  readonly #lists = new LRUCache<string, Definitions>({ maxSize: CACHED_LIST_BYTES });
  readonly #saver: RecordSaver;
  #passedLimit = 0;
  #stopWaiting = (): void => {};

  constructor(options: CatalogOptions) {
    this.#options = options;
    this.#saver = new RecordSaver(options, this.#names);
    const started = new Promise<void>((resolve) => {
      this.#stopWaiting = resolve;
    });
    this.settled = within(options.clock, START_WAIT_MS, started).then(() => {
      this.isSettled = true;
    });
    for (const { name, claims, promptClaims } of options.records) {
      if (claims) this.#names.tool.restore(name, claims);
      if (promptClaims) this.#names.prompt.restore(name, promptClaims);
    }
    this.#setServers(options.servers, options.profiles, options.records);
    options.pins.listen((server) =>
      this.#update(
        this.#servers.filter(({ name }) => name === server),
        true,
      ),
    );
  }

  /** Puts a reload's servers and profiles in place. A server that stays keeps its names and its last known lists. */
  replaceServers(coming: Promise<readonly Server[]>, profiles: Profiles): Promise<void> {
    const replacing = coming.then((servers) => this.#setServers(servers, profiles, this.#servers));
    this.replaced = replacing.catch(() => {});
    return replacing;
  }

  /** Lists the entries that have an exposed name. It checks no rule, so the caller must. */
  listCandidates(family: 'tools' | 'prompts', exposedName: string, grant: Grant): CatalogEntry[] {
    if (family === 'prompts')
      return this.#servers.flatMap((server) => server.entriesAt(grant).prompts.get(exposedName) ?? []);
    const holder = this.findServer(grant.path ?? '') ?? this.findServer(this.findHolder(exposedName) ?? '');
    const tool = holder?.entriesAt(grant).tools.get(exposedName);
    return tool ? [tool] : [];
  }

  /** Finds the server that a tool's exposed name belongs to. */
  findHolder(exposedName: string): string | undefined {
    return this.#names.tool.holderOf(exposedName);
  }

  findTool(exposedName: string, grant: Grant): CatalogEntry | undefined {
    return this.listCandidates('tools', exposedName, grant).find((tool) => covers(grant, tool));
  }

  /** Lists by server in config order, then as each server lists them. The client can run `tasks`. */
  list(kind: ListKind, grant: Grant, era: Era, tasks: readonly Era[]): Definitions {
    const isLocal = grant.caller.kind === 'local';
    const isOwn = this.#servers.some((serverCatalog) => serverCatalog.hasOwnEntries(grant.id));
    const key =
      kind +
      era +
      tasks +
      isLocal +
      (grant.userID === OWNER_ID) +
      (isOwn ? grant.id : '') +
      grant.rulesKey +
      (grant.path ?? '');
    const cached = this.#lists.get(key);
    if (cached) return cached;

    const findSection = this.#sections.of(kind, grant, era, tasks);
    let expose: ReturnType<typeof createDefinitionExposer> | undefined;
    let size = key.length;
    const list = this.reach(grant)
      .map(({ server, limits }) => findSection(server.entriesAt(grant), limits))
      .filter(({ entries }) => entries.length > 0)
      .map(({ entries, definitions, hasURIs }) => {
        size += definitions.length * BYTES_PER_REFERENCE;
        if (!hasURIs) return definitions;
        return entries.map((entry, index) => {
          expose ??= createDefinitionExposer(this.serversOf(grant), kind, grant, (other) =>
            this.#granted(other, grant),
          );
          const exposed = expose(entry, definitions[index] ?? '');
          size += exposed.length;
          return exposed;
        });
      });
    this.#lists.set(key, list, { size });
    return list;
  }

  /** The entries behind a grant's list of tools. */
  listTools(grant: Grant): CatalogEntry[] {
    return this.#granted('tools', grant).filter((entry) => definitionFor(entry, grant));
  }

  /** The running servers that a grant has any rule for, and its ceilings too. */
  serversOf(grant: Grant): ServerCatalog[] {
    return this.reach(grant).map(({ server }) => server);
  }

  /** Lists the same servers, each with the grant's rules for it. */
  reach(grant: Grant): readonly Reached[] {
    const known = this.#reached.get(grant);
    if (known) return known;
    const findLimits = this.#limits.get(grant) ?? indexLimits(grant, this.profiles);
    const reached: Reached[] = [];
    for (const server of this.#servers) {
      const limits = server.running && findLimits(server.name);
      if (limits && (grant.userID === OWNER_ID || !server.listing?.handshake.features.includes(OWNER_REACH)))
        reached.push({ server, limits });
    }
    this.#limits.set(grant, findLimits);
    this.#reached.set(grant, reached);
    return reached;
  }

  /** Resolves once the new tools that came with an edit or a sign-in have joined this grant's lists. */
  accepted(grant: Grant): Promise<unknown> {
    return Promise.all(this.serversOf(grant).flatMap(({ name }) => this.#options.pins.accepting(name) ?? []));
  }

  get servers(): readonly ServerCatalog[] {
    return this.#servers;
  }

  findServer(name: string): ServerCatalog | undefined {
    return this.#serversByName.get(name);
  }

  /** Calls the listener after any list has changed. Returns the way to stop. */
  watch(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  describe(): ServerSummary[] {
    return this.#servers.map((serverCatalog) => serverCatalog.summarize());
  }

  /** Resolves once the store has every change so far. */
  saved(): Promise<void> {
    return this.#saver.saved();
  }

  close(): Promise<void> {
    this.#stopWaiting();
    return this.#saver.saved();
  }

  #granted(kind: ListKind, grant: Grant): CatalogEntry[] {
    return this.reach(grant).flatMap(({ server, limits }) =>
      [...server.entriesAt(grant)[kind].values()].filter((entry) => isWithin(limits.lists, entry)),
    );
  }

  #setServers(
    servers: readonly Server[],
    profiles: Profiles,
    earlier: readonly Pick<ServerRecord, 'name' | 'listing' | 'createdAt'>[],
  ): void {
    const coming = new Map(servers.map((server) => [nameOf(server), server]));
    const inherited = new Map(earlier.map((old) => [old.name, old]));
    let hasFreedNames = false;
    for (const { name, createdAt } of earlier) {
      const server = coming.get(name);
      const isGone = !server || ('upstream' in server && createdAtOf(server) !== createdAt);
      if (isGone) {
        this.#options.pins.review(name, undefined);
        this.#saver.drop(name);
        this.#serversByName.delete(name);
        inherited.delete(name);
      }
      for (const names of Object.values(this.#names)) {
        const claims = names.claimsOf(name);
        if (claims && (isGone || ('upstream' in server && server.config.prefix !== claims.prefix))) {
          names.release(name);
          hasFreedNames = true;
        }
      }
    }

    const hasNewProfiles = !isDeepStrictEqual(profiles, this.profiles);
    if (hasNewProfiles) {
      this.profiles = profiles;
      this.#limits = new WeakMap();
    }
    const touched: ServerCatalog[] = [];
    this.#servers = servers.map((server, position) => {
      const name = nameOf(server);
      const known = this.#serversByName.get(name);
      const serverCatalog = known ?? new ServerCatalog(server, inherited.get(name)?.listing);
      // A freed name may be one that another server was refused.
      const mayGainNames =
        hasFreedNames && Object.values(this.#names).some(({ refused }) => refused.has(name));
      if (mayGainNames || known?.server !== server) touched.push(serverCatalog);
      if (serverCatalog.position !== position) this.#saver.save([serverCatalog]);
      const listenedTo = known?.running?.upstream;
      serverCatalog.server = server;
      serverCatalog.position = position;
      serverCatalog.createdAt = serverCatalog.running ? createdAtOf(server) : inherited.get(name)?.createdAt;
      const upstream = serverCatalog.running?.upstream;
      if (upstream !== listenedTo)
        upstream?.listen(
          () => this.findServer(name) === serverCatalog && this.#update([serverCatalog], false),
        );
      this.#serversByName.set(name, serverCatalog);
      return serverCatalog;
    });
    this.#update(touched, true, hasNewProfiles);
  }

  /** New profiles apply to every server, but change nothing that is stored of one. */
  #update(servers: readonly ServerCatalog[], force: boolean, hasNewProfiles = false): void {
    let isRelisted = force;
    let isRebuilt = force;
    const forced = new Set(force ? servers : []);
    for (const serverCatalog of hasNewProfiles ? this.#servers : servers) {
      const { version } = serverCatalog;
      const pins = this.#options.pins.review(serverCatalog.name, serverCatalog.running);
      const problems = serverCatalog.refresh(
        { names: this.#names, pins, profiles: this.profiles },
        forced.has(serverCatalog),
      );
      for (const problem of problems ?? []) {
        this.#options.output.warn(`server "${serverCatalog.name}" ${problem}`);
        this.#options.onProblem(serverCatalog.name, problem);
      }
      isRelisted ||= problems !== undefined;
      isRebuilt ||= serverCatalog.version !== version;
    }
    if (isRebuilt) {
      this.#warnOfCount();
      this.#lists.clear();
      this.#reached = new WeakMap();
    }
    if (isRelisted) for (const listener of this.#listeners) listener(servers);
    this.#saver.save(servers);
    if (
      !this.isSettled &&
      !this.#servers.some(({ running }) => running?.upstream.status().state === 'starting')
    )
      this.#stopWaiting();
  }

  #warnOfCount(): void {
    const offered = this.#servers.reduce((sum, { entries }) => sum + entries.tools.size, 0);
    const limit = CLIENT_LIMITS.find(({ count }) => offered > count);
    if (limit && limit.count > this.#passedLimit) {
      this.#options.output.warn(
        `${offered} tools are offered, more than ${limit.count}: ${limit.effect}. ` +
          'Grant a client fewer, give it search mode, or set "hide" on a server.',
      );
    }
    this.#passedLimit = limit?.count ?? 0;
  }
}
