import type { Config, ServerEntry } from '../config/config.js';
import { buildTunnelServer } from '../config/read-tunnel-server.js';
import type { Catalog } from '../gateway/catalog.js';
import type { Clock, Timer } from '../platform/clock.js';
import { messageOf } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import type { Store } from '../store/store.js';
import { CLOSE } from '../tunnel/close-codes.js';
import type { Berth } from '../tunnel/connect-route.js';
import { closeIfRevoked } from '../tunnel/revocation.js';
import { listTunnels, type Tunnel } from '../tunnel/tunnel-store.js';
import type { TunnelEnd } from '../tunnel/tunnel-upstream.js';
import type { Change, Fleet } from './fleet.js';

export interface RosterOptions {
  readonly config: Config;
  readonly fleet: Fleet;
  /** Sees the servers before the fleet does, and returns those that it is to run. */
  prepare(entries: readonly ServerEntry[]): Promise<readonly ServerEntry[]>;
  /** Called once the fleet runs a config, at the start and after each save. */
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

/** The config's servers, then the tunnels that have no entry. A tunnel keeps its name from the built-in server. */
export function addTunnels(configured: readonly ServerEntry[], tunnels: readonly Tunnel[]): ServerEntry[] {
  const unclaimed = new Map(tunnels.map(({ name, createdAt }) => [name, createdAt]));
  const kept = configured.filter(({ kind, name }) => kind !== 'webhooks' || !unclaimed.has(name));
  const entries = kept.map((entry) => {
    const createdAt = unclaimed.get(entry.name);
    unclaimed.delete(entry.name);
    return entry.kind === 'tunnel' && createdAt !== undefined ? { ...entry, createdAt } : entry;
  });
  return [...entries, ...[...unclaimed].map(([name, createdAt]) => buildTunnelServer(name, createdAt))];
}

/** Keeps the fleet and the catalog in step with the two sources of servers: the config, and the stored tunnels. */
export class Roster {
  readonly #options: RosterOptions;
  readonly #changedTunnels = new Set<string>();
  readonly #unsubscribe: () => void;
  #configured: readonly ServerEntry[];
  #tunnels: readonly Tunnel[] = [];
  #catalog: Catalog | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** A reading of the tunnels that has not begun, and so serves everyone who asks for one. */
  #nextReading: Promise<void> | undefined;
  #retry: Timer | undefined;
  #isStopped = false;
  #isInboxShadowed = false;

  constructor(options: RosterOptions) {
    this.#options = options;
    this.#configured = options.config.servers;
    this.#unsubscribe = options.store.subscribe('tunnels-changed', (name) => this.#onTunnelChanged(name));
  }

  /** Starts the servers, and hands them to the catalog that it is to keep up to date. */
  start(createCatalog: () => Catalog): Promise<Catalog> {
    return this.#enqueue(async () => {
      this.#tunnels = await this.#listTunnels();
      await this.#options.fleet.apply(await this.#listEntries());
      this.#catalog = createCatalog();
      await this.#options.onConfigured();
      return this.#catalog;
    });
  }

  reconfigure(configured: readonly ServerEntry[]): Promise<Change[]> {
    return this.#enqueue(async () => {
      this.#configured = configured;
      const changes = await this.#apply();
      await this.#options.onConfigured();
      return changes;
    });
  }

  async findBerth(name: string, createdAt: number): Promise<Berth> {
    if (this.#options.config.commandLine)
      return { isArchived: false, cause: '"serve -- COMMAND" serves that command alone' };
    // A service may dial before the news of its tunnel has reached us.
    if (!this.#tunnels.some((tunnel) => tunnel.name === name && tunnel.createdAt === createdAt))
      await this.#readTunnels();
    if (this.#findUpstream(name)?.config.createdAt !== createdAt) await this.#queue;
    const upstream = this.#findUpstream(name);
    if (upstream?.config.createdAt === createdAt)
      return { upstream, earlier: () => this.#catalog?.findSection(name)?.listing };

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
    return prepare(entries);
  }

  #findUpstream(name: string): TunnelEnd | undefined {
    const upstream = this.#options.fleet.find(name);
    return upstream && 'accept' in upstream ? (upstream as TunnelEnd) : undefined;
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

  async #apply(): Promise<Change[]> {
    const { fleet } = this.#options;
    if (this.#isStopped) return [];
    for (const { name } of this.#configured.filter(isArchived))
      void this.#findUpstream(name)?.dismiss(CLOSE.archived, 'it was disabled in the config');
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

function isArchived(entry: ServerEntry): boolean {
  return entry.kind === 'disabled' && entry.isTunnel === true;
}
