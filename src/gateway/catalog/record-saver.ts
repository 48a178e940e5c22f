// Saves the catalog's changes to the store in batches.

import { setImmediate } from 'node:timers/promises';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { SerialQueue } from '../../platform/serial-queue.js';
import type { PinRegistry } from '../pins/pin-registry.js';
import type { EntrySource } from './entries.js';
import type { ServerCatalog } from './server-catalog.js';
import type { NameConflict, RecordChanges } from './server-records.js';

interface SaverOptions {
  save(changes: RecordChanges): Promise<void>;
  readonly pins: PinRegistry;
  readonly output: Output;
}

/** Stores the servers' records, one transaction at a time for all that has changed meanwhile. */
export class RecordSaver {
  readonly #options: SaverOptions;
  readonly #names: EntrySource['names'];
  readonly #servers = new Map<string, ServerCatalog>();
  readonly #unsaved = new Map<string, ServerCatalog>();
  readonly #dropped = new Set<string>();
  readonly #saves = new SerialQueue();

  constructor(options: SaverOptions, names: EntrySource['names']) {
    this.#options = options;
    this.#names = names;
  }

  save(servers: readonly ServerCatalog[]): void {
    for (const serverCatalog of servers) {
      this.#servers.set(serverCatalog.name, serverCatalog);
      this.#unsaved.set(serverCatalog.name, serverCatalog);
      this.#dropped.delete(serverCatalog.name);
    }
    void this.#saves.run(() => this.#flush());
  }

  /** Takes effect with the next save. */
  drop(name: string): void {
    this.#servers.delete(name);
    this.#unsaved.delete(name);
    this.#dropped.add(name);
  }

  saved(): Promise<void> {
    return this.#saves.idle();
  }

  async #flush(): Promise<void> {
    const { pins, save, output } = this.#options;
    // A commit blocks until the disk has it, so all that changes in one turn of the loop shares one.
    if (this.#unsaved.size > 0) await setImmediate();
    await pins.saved();
    const changed = [...this.#unsaved.values()].map((serverCatalog) => this.#toRecord(serverCatalog));
    const dropped = [...this.#dropped];
    this.#unsaved.clear();
    if (changed.length === 0 && dropped.length === 0) return;
    try {
      await save({ changed, dropped, yieldNames: (conflict) => this.#yieldNames(conflict) });
      for (const name of dropped) this.#dropped.delete(name);
    } catch (error) {
      output.warn(`the servers' state and lists could not be stored: ${messageOf(error)}`);
    }
  }

  #yieldNames({ kind, loser, holder, createdAt, claims, reassign }: NameConflict): boolean {
    const serverCatalog = this.#servers.get(holder);
    const prefix = serverCatalog?.running?.config.prefix ?? claims.prefix;
    if (!serverCatalog || serverCatalog.createdAt !== createdAt || prefix !== claims.prefix) return false;
    reassign(this.#names[kind]);
    for (const server of [loser, holder]) this.#options.pins.rebuild(server);
    return true;
  }

  #toRecord(serverCatalog: ServerCatalog): RecordChanges['changed'][number] {
    const { name, state, cause, confinement, tools } = serverCatalog.summarize();
    const { position, listing, createdAt } = serverCatalog;
    const claims = this.#names.tool.claimsOf(name);
    const promptClaims = this.#names.prompt.claimsOf(name);
    return {
      name,
      position,
      state,
      cause,
      confinement,
      toolCount: tools.length,
      listing,
      claims,
      promptClaims,
      createdAt,
    };
  }
}
