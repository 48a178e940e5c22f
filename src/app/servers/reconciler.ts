// The reconciler decides which servers run, and applies one change at a time to the upstreams and the catalog.
import type { Config, ServerEntry } from '../../config/config.js';
import { addTunnels } from '../../features/tunnel/add-tunnels.js';
import { CLOSE } from '../../features/tunnel/close-codes.js';
import type { TunnelSlot } from '../../features/tunnel/connect-route.js';
import { closeIfRevoked } from '../../features/tunnel/revocation.js';
import { listTunnels, type Tunnel } from '../../features/tunnel/tunnel-store.js';
import type { TunnelEndpoint } from '../../features/tunnel/tunnel-upstream.js';
import type { Catalog } from '../../gateway/catalog/catalog.js';
import { type Clock, type Timer, within } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { listIdentities } from '../../store/server-identities.js';
import type { Store } from '../../store/store.js';
import type { ServerChange, UpstreamManager } from './upstream-manager.js';

export interface ReconcilerOptions {
  readonly config: Config;
  readonly fleet: UpstreamManager;
  /** Sees the servers before the fleet does, and returns those that it is to run. */
  prepare(entries: readonly ServerEntry[]): Promise<readonly ServerEntry[]>;
  /** Called with each save, before the fleet sees it. It is tried again for as long as it fails. */
  onSave(config: Config): Promise<void>;
  /** Called once the fleet runs a config, at the start and after each whole save. */
  onConfigured(): Promise<void>;
  readonly store: Store;
  readonly clock: Clock;
  readonly output: Output;
}

const RETRY_MS = 1000;

export const INBOX_SHADOWED = {
  problem: 'the webhook inbox is off, because a tunnel has the name "webhooks"',
  fix: 'Give that service a tunnel of another name, and run "gatehouse tunnels revoke webhooks".',
};

/** Keeps the fleet and the catalog in step with the two sources of servers: the config, and the stored tunnels. */
export class ServerReconciler {
  readonly #options: ReconcilerOptions;
  readonly #changedTunnels = new Set<string>();
  readonly #unsubscribe: () => void;
  #configured: readonly ServerEntry[];
  #tunnels: readonly Tunnel[] = [];
  #prefixes: ReadonlyMap<string, readonly string[]> = new Map();
  #catalog: Catalog | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** A reading of the tunnels that has not begun, and so serves everyone who asks for one. */
  #nextReading: Promise<void> | undefined;
  #retry: Timer | undefined;
  #isStopped = false;
  #wake = (): void => {};
  #isInboxShadowed = false;

  constructor(options: ReconcilerOptions) {
    this.#options = options;
    this.#configured = options.config.servers;
    this.#unsubscribe = options.store.subscribe('tunnels-changed', (name) => this.#onTunnelChanged(name));
  }

  /** Starts the servers, and hands them to the catalog that it is to keep up to date. */
  start(createCatalog: () => Catalog): Promise<Catalog> {
    return this.#enqueue(async () => {
      this.#tunnels = await this.#listTunnels();
      await this.#readPrefixes(this.#options.config);
      await this.#options.fleet.apply(await this.#listEntries());
      this.#catalog = createCatalog();
      await this.#options.onConfigured();
      return this.#catalog;
    });
  }

  /** `whole` is the save that the entries come from, unless it may be unfinished and so has added no server. */
  reconfigure(configured: readonly ServerEntry[], whole: Config | undefined): Promise<ServerChange[]> {
    return this.#enqueue(async () => {
      if (whole) await this.#prepareSave(whole);
      this.#configured = configured;
      const changes = await this.#apply();
      if (whole) await this.#options.onConfigured();
      return changes;
    });
  }

  async findBerth(name: string, createdAt: number): Promise<TunnelSlot> {
    if (this.#options.config.commandLine)
      return { isArchived: false, cause: '"serve -- COMMAND" serves that command alone' };
    // A service may dial before the news of its tunnel has reached us.
    if (!this.#tunnels.some((tunnel) => tunnel.name === name && tunnel.createdAt === createdAt))
      await this.#readTunnels();
    if (this.#findUpstream(name)?.config.createdAt !== createdAt) await this.#queue;
    const upstream = this.#findUpstream(name);
    if (upstream?.config.createdAt === createdAt)
      return { upstream, earlier: () => this.#catalog?.findServer(name)?.listing };

    const entry = this.#configured.find((configured) => configured.name === name);
    if (entry && (entry.kind === 'broken' || isArchived(entry)) && 'cause' in entry)
      return { isArchived: isArchived(entry), cause: entry.cause };
    return {
      isArchived: false,
      cause:
        entry && entry.kind !== 'tunnel'
          ? 'a server of another type has its name in the config. Rename that server, or revoke the tunnel'
          : 'it has just been revoked',
    };
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#unsubscribe();
    this.#retry?.stop();
    this.#wake();
    await this.#queue;
  }

  /** Under `serve -- COMMAND` the config is not read, and a tunnel would go without its entry's safeguards. */
  async #listTunnels(): Promise<Tunnel[]> {
    return this.#options.config.commandLine ? [] : listTunnels(this.#options.store.db);
  }

  #listEntries(): Promise<readonly ServerEntry[]> {
    const { output, prepare } = this.#options;
    const entries = addTunnels(this.#configured, this.#tunnels);
    const isShadowed = this.#configured.some(
      (entry) => entry.kind === 'webhooks' && !entries.includes(entry),
    );
    if (isShadowed && !this.#isInboxShadowed)
      output.warn(`warning: ${INBOX_SHADOWED.problem}. ${INBOX_SHADOWED.fix}`);
    this.#isInboxShadowed = isShadowed;
    return prepare(entries.map((entry) => withFormerPrefixes(entry, this.#prefixes.get(entry.name))));
  }

  /** The rules must follow a rename before it is served, and a save must not be lost to an outage of the store. */
  async #prepareSave(config: Config): Promise<void> {
    const { onSave, clock, output } = this.#options;
    for (let isFirstTry = true; !this.#isStopped; isFirstTry = false) {
      try {
        await onSave(config);
        return await this.#readPrefixes(config);
      } catch (error) {
        if (isFirstTry) output.warn(`the saved config waits for the database: ${messageOf(error)}`);
        await within(
          clock,
          RETRY_MS,
          new Promise<void>((resolve) => {
            this.#wake = resolve;
          }),
        );
      }
    }
  }

  async #readPrefixes({ targets }: Config): Promise<void> {
    const identities = targets ? await listIdentities(this.#options.store.db) : [];
    this.#prefixes = new Map(identities.map(({ name, prefixes }) => [name, prefixes]));
  }

  #findUpstream(name: string): TunnelEndpoint | undefined {
    const upstream = this.#options.fleet.find(name);
    return upstream && 'accept' in upstream ? (upstream as TunnelEndpoint) : undefined;
  }

  #onTunnelChanged(name: string): void {
    // The socket goes first and by itself, since the queue may be waiting for a slow child to stop.
    this.#checkToken(name)
      .then(() => this.#readTunnels())
      .catch((error) => {
        this.#changedTunnels.add(name);
        if (this.#retry || this.#isStopped) return;
        this.#options.output.warn(`the tunnels could not be read: ${messageOf(error)}`);
        this.#retry = this.#options.clock.after(RETRY_MS, () => {
          const names = [...this.#changedTunnels];
          this.#changedTunnels.clear();
          this.#retry = undefined;
          for (const changed of names) this.#onTunnelChanged(changed);
        });
      });
  }

  async #checkToken(name: string): Promise<void> {
    const link = this.#findUpstream(name)?.link;
    if (link) await closeIfRevoked(this.#options.store.db, name, link);
  }

  #readTunnels(): Promise<void> {
    this.#nextReading ??= this.#enqueue(async () => {
      this.#nextReading = undefined;
      const tunnels = await this.#listTunnels();
      const kept = new Map(tunnels.map(({ name, createdAt }) => [name, createdAt]));
      for (const { name, createdAt } of this.#tunnels)
        if (kept.get(name) !== createdAt) await this.#checkToken(name);
      this.#tunnels = tunnels;
      await this.#apply();
    });
    return this.#nextReading;
  }

  async #apply(): Promise<ServerChange[]> {
    const { fleet } = this.#options;
    if (this.#isStopped) return [];
    for (const { name } of this.#configured.filter(isArchived))
      void this.#findUpstream(name)?.disconnect(CLOSE.archived, 'it was disabled in the config');
    const changes = fleet.apply(await this.#listEntries());
    await this.#catalog?.replaceServers(changes.then(() => fleet.servers));
    return changes;
  }

  #enqueue<T>(task: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(task);
    this.#queue = done.catch(() => {});
    return done;
  }
}

function withFormerPrefixes(entry: ServerEntry, prefixes: readonly string[] = []): ServerEntry {
  if ('cause' in entry) return entry;
  const formerPrefixes = prefixes.filter((prefix) => prefix !== entry.prefix);
  return formerPrefixes.length > 0 ? { ...entry, formerPrefixes } : entry;
}

function isArchived(entry: ServerEntry): boolean {
  return entry.kind === 'disabled' && entry.isTunnel === true;
}
