// The reconciler decides which servers run, and applies one change at a time to the upstreams and the catalog.

import { resolveProfiles } from '../../access/grants/profiles.js';
import type { Profiles } from '../../access/grants/rules.js';
import { syncIdentities } from '../../admin/servers/identities.js';
import type { Services } from '../../auth/services.js';
import type { Config, ServerEntry } from '../../config/config.js';
import type { Feature, RunningServers } from '../../features/feature.js';
import { voidStaleApprovals } from '../../gateway/approvals/approval-target.js';
import type { Catalog } from '../../gateway/catalog/catalog.js';
import { createdAtOf, nameOf, type Server } from '../../gateway/catalog/server-catalog.js';
import type { PinRegistry } from '../../gateway/pins/pin-registry.js';
import { sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import { SerialQueue } from '../../platform/serial-queue.js';
import { deleteRemovedServerFolders } from '../../store/server-folders.js';
import { listIdentities } from '../../store/server-identities.js';
import type { Listing, Upstream } from '../../upstreams/upstream.js';
import { isStored, type ServerChange, type UpstreamManager } from './upstream-manager.js';

interface ReconcilerOptions {
  readonly config: Config;
  readonly services: Services;
  readonly features: readonly Feature[];
  readonly upstreams: UpstreamManager;
  readonly pins: PinRegistry;
}

export type Configured = Pick<Config, 'servers' | 'profiles'>;

const RETRY_MS = 1000;

/** Moves or drops what is stored under the servers' names. It must run before a config is served. */
export async function followRenames(services: Services, config: Config): Promise<void> {
  for (const line of await syncIdentities(services, config)) services.output.say(`gatehouse: ${line}`);
}

/** The servers that run are those in the config, as each feature in turn has changed that list. */
export class ServerReconciler implements RunningServers {
  profiles: Profiles;
  /** These are the problems of the profiles in force. */
  profileProblems: readonly string[] = [];
  readonly #options: ReconcilerOptions;
  readonly #queue = new SerialQueue();
  readonly #stopping = new AbortController();
  #configured: Configured;
  #prefixes: ReadonlyMap<string, readonly string[]> = new Map();
  #catalog: Catalog | undefined;

  constructor(options: ReconcilerOptions) {
    this.#options = options;
    const { servers, profiles } = options.config;
    this.#configured = options.config;
    this.profiles = resolveProfiles(
      profiles,
      servers.map(({ name }) => name),
    ).profiles;
  }

  /** Starts the servers, and creates the catalog that it then keeps up to date. */
  start(createCatalog: (servers: readonly Server[]) => Catalog): Promise<Catalog> {
    const { config, features, upstreams, pins } = this.#options;
    return this.#queue.run(async () => {
      for (const feature of features) await feature.attach?.(this);
      await this.#readPrefixes(config);
      await pins.saved();
      await upstreams.apply(await this.#selectEntries());
      this.#catalog = createCatalog(upstreams.servers);
      await Promise.all([this.#voidStaleApprovals(), this.#deleteRemovedFolders()]);
      return this.#catalog;
    });
  }

  /** `whole` is the save that the entries come from, unless that may be unfinished and so has added no server. */
  reconfigure(configured: Configured, whole: Config | undefined): Promise<ServerChange[]> {
    return this.#queue.run(async () => {
      if (whole) await this.#prepareSave(whole);
      this.#configured = configured;
      const changes = await this.#apply();
      if (whole) await Promise.all([this.#voidStaleApprovals(), this.#deleteRemovedFolders()]);
      return changes;
    });
  }

  reconcile(prepare: () => Promise<void>): Promise<void> {
    return this.#queue.run(async () => {
      await prepare();
      await this.#apply();
    });
  }

  findUpstream(name: string): Upstream | undefined {
    return this.#options.upstreams.find(name);
  }

  findListing(name: string): Listing | undefined {
    return this.#catalog?.findServer(name)?.listing;
  }

  idle(): Promise<unknown> {
    return this.#queue.idle();
  }

  async stop(): Promise<void> {
    if (this.#stopping.signal.aborted) return;
    this.#stopping.abort();
    await this.idle();
    for (const feature of this.#options.features) await feature.detach?.();
  }

  async #apply(): Promise<ServerChange[]> {
    const { upstreams } = this.#options;
    if (this.#stopping.signal.aborted) return [];
    const entries = await this.#selectEntries();
    await this.#reloadPins(entries);
    const changes = upstreams.apply(entries);
    await this.#catalog?.replaceServers(
      changes.then(() => upstreams.servers),
      this.profiles,
    );
    return changes;
  }

  async #selectEntries(): Promise<ServerEntry[]> {
    let entries = this.#configured.servers;
    for (const feature of this.#options.features)
      entries = (await feature.selectServers?.(entries)) ?? entries;
    this.#resolveProfiles(entries);
    return entries.map((entry) => withFormerPrefixes(entry, this.#prefixes.get(entry.name)));
  }

  #resolveProfiles(entries: readonly ServerEntry[]): void {
    const { features, services } = this.#options;
    const names = [...entries, ...this.#configured.servers].map(({ name }) => name);
    const { profiles, problems } = resolveProfiles(this.#configured.profiles, names);
    for (const problem of problems)
      if (!this.profileProblems.includes(problem)) services.output.warn(`warning: ${problem}`);
    this.profiles = profiles;
    this.profileProblems = problems;
    for (const feature of features) feature.onProfiles?.();
  }

  /** Another process may have moved or dropped a new server's pins, which must be known before its list is checked. */
  async #reloadPins(entries: readonly ServerEntry[]): Promise<void> {
    const { upstreams, pins } = this.#options;
    const running = new Map(upstreams.servers.map((server) => [nameOf(server), createdAtOf(server)]));
    for (const entry of entries) {
      const wasCreatedAgain = isStored(entry) && entry.createdAt !== running.get(entry.name);
      if (wasCreatedAgain || !upstreams.find(entry.name)) pins.reload(entry.name);
    }
    await pins.saved();
  }

  /** The rules must follow a rename before it is served, and a save must not be lost to an outage of the store. */
  async #prepareSave(config: Config): Promise<void> {
    const { services } = this.#options;
    const { signal } = this.#stopping;
    for (let isFirstTry = true; !signal.aborted; isFirstTry = false) {
      try {
        await followRenames(services, config);
        return await this.#readPrefixes(config);
      } catch (error) {
        if (isFirstTry) services.output.warn(`the saved config waits for the database: ${messageOf(error)}`);
        await sleep(services.clock, RETRY_MS, signal);
      }
    }
  }

  async #readPrefixes({ targets }: Config): Promise<void> {
    const identities = targets ? await listIdentities(this.#options.services.store.db) : [];
    this.#prefixes = new Map(identities.map(({ name, prefixes }) => [name, prefixes]));
  }

  #deleteRemovedFolders(): Promise<void> {
    const { config, services } = this.#options;
    return deleteRemovedServerFolders(config.dataDir).catch((error) =>
      services.output.warn(`the folder of a removed server could not be deleted: ${messageOf(error)}`),
    );
  }

  /** Each call compares its approval's target too, so a failure here lets nothing through. */
  #voidStaleApprovals(): Promise<void> {
    const { services, upstreams } = this.#options;
    return voidStaleApprovals(services, upstreams.servers).catch((error) =>
      services.output.warn(`the approvals of changed servers could not be cleared: ${messageOf(error)}`),
    );
  }
}

function withFormerPrefixes(entry: ServerEntry, prefixes: readonly string[] = []): ServerEntry {
  if ('cause' in entry) return entry;
  const formerPrefixes = prefixes.filter((prefix) => prefix !== entry.prefix);
  return formerPrefixes.length > 0 ? { ...entry, formerPrefixes } : entry;
}
