// The upstream manager starts, stops and restarts upstreams to match a list of server entries.
import { isDeepStrictEqual } from 'node:util';
import type { ServerConfig, ServerEntry } from '../../config/config.js';
import { connectionOf } from '../../config/reloading.js';
import { nameOf, type Server } from '../../gateway/catalog/server-catalog.js';
import type { Upstream } from '../../upstreams/upstream.js';

export interface ServerChange {
  readonly before: ServerEntry | undefined;
  readonly after: ServerEntry | undefined;
  /** `kept` means that the server keeps running, because its new entry is faulty. */
  readonly effect: 'started' | 'restarted' | 'updated' | 'stopped' | 'kept';
}

export class UpstreamManager {
  servers: readonly Server[] = [];
  readonly #start: (config: ServerConfig) => Upstream;
  readonly #entries = new Map<string, ServerEntry>();
  #byName = new Map<string, Server>();
  readonly #closing = new Set<Promise<void>>();

  constructor(start: (config: ServerConfig) => Upstream) {
    this.#start = start;
  }

  /** Starts, stops and restarts only what differs. */
  async apply(entries: readonly ServerEntry[]): Promise<ServerChange[]> {
    const changes = this.#compare(entries);
    const running = this.#byName;
    // The old process may hold a port or a file that the new one needs.
    await Promise.all(
      changes.map(({ before, effect }) => {
        const upstream = before && this.find(before.name);
        return upstream && (effect === 'stopped' || effect === 'restarted') && this.#close(upstream);
      }),
    );

    const effects = new Map(changes.map(({ after, effect }) => [after, effect]));
    this.servers = entries.map((entry) => {
      const server = running.get(entry.name);
      const effect = effects.get(entry);
      if (server && (effect === undefined || effect === 'kept')) return server;
      this.#entries.set(entry.name, entry);
      if ('cause' in entry) return entry;
      return {
        config: entry,
        upstream:
          effect === 'updated' && server && 'upstream' in server ? server.upstream : this.#start(entry),
      };
    });
    this.#byName = new Map(this.servers.map((server) => [nameOf(server), server]));
    for (const { before, after } of changes) if (before && !after) this.#entries.delete(before.name);
    return changes;
  }

  find(name: string): Upstream | undefined {
    const server = this.#byName.get(name);
    return server && 'upstream' in server ? server.upstream : undefined;
  }

  async close(): Promise<void> {
    await Promise.all([
      ...this.servers.map((server) => 'upstream' in server && server.upstream.close()),
      ...this.#closing,
    ]);
  }

  #compare(entries: readonly ServerEntry[]): ServerChange[] {
    const coming = new Map(entries.map((entry) => [entry.name, entry]));
    const names = new Set([...coming.keys(), ...this.#entries.keys()]);
    return [...names].flatMap((name) => {
      const before = this.#entries.get(name);
      const after = coming.get(name);
      return isDeepStrictEqual(before, after) ? [] : [{ before, after, effect: findEffect(before, after) }];
    });
  }

  #close(upstream: Upstream): Promise<void> {
    const closed = upstream.close().finally(() => this.#closing.delete(closed));
    this.#closing.add(closed);
    return closed;
  }
}

/** Whether a server comes from the store, as a tunnel does, and its entry in the config only adds terms to it. */
export function isStored(entry: ServerEntry): entry is Extract<ServerEntry, { createdAt: number }> {
  return 'createdAt' in entry;
}

function findEffect(before: ServerEntry | undefined, after: ServerEntry | undefined): ServerChange['effect'] {
  const wasRunning = before !== undefined && !('cause' in before);
  // A stored server runs without any entry, so the faulty one may hold the first safeguards that it was ever given.
  const mayBeKept = wasRunning && !isStored(before);
  if (!after || 'cause' in after)
    return mayBeKept && after?.kind === 'broken' && !after.lacksSecret ? 'kept' : 'stopped';
  if (!wasRunning) return 'started';
  return isDeepStrictEqual(connectionOf(before), connectionOf(after)) ? 'updated' : 'restarted';
}
