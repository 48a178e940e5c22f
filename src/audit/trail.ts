import { LRUCache } from 'lru-cache';
import type { Clock, Timer } from '../platform/clock.js';
import { codeOf, messageOf } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { UNREACHABLE } from '../store/outage.js';
import type { Append, Store } from '../store/store.js';
import type { AuditEntry } from './entries.js';
import { LAST_USE_MS, noteLastUse } from './last-use.js';

export type CallEntry = Omit<AuditEntry, 'id' | 'kind'>;

const COLUMNS = [
  'at',
  'kind',
  'outcome',
  'userId',
  'grantId',
  'client',
  'server',
  'name',
  'durationMs',
  'detail',
  'arguments',
  'result',
] as const;

/** How long an entry waits for those of calls that are about to end too, since a commit costs several calls' time. */
const GATHER_MS = 1;
const KEPT_WHILE_FAILING = 10_000;

/** Writes the entries of calls, in batches. A call is answered only once its entry is in the store. */
export class Trail {
  /** Why the last write failed, until one succeeds. */
  fault: string | undefined;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #output: Output;
  readonly #append: Append;
  readonly #lastUses = new LRUCache<string, number>({ max: 20_000 });
  #rows: unknown[][] = [];
  #batch: { written: Promise<boolean>; settle(written: boolean): void; timer: Timer | undefined } | undefined;
  #lastWritten = Promise.resolve(true);
  #open = 0;

  constructor(store: Store, clock: Clock, output: Output) {
    this.#store = store;
    this.#clock = clock;
    this.#output = output;
    this.#append = store.prepareAppend('auditEntries', COLUMNS);
  }

  /** A call has begun, and `record` will follow. */
  expect(): void {
    this.#open++;
  }

  /** An expected call has no entry after all. */
  withdraw(): void {
    this.#open--;
  }

  /** Resolves to whether the entry was written. One that was not is kept, and written with the next batch. */
  record(entry: CallEntry): Promise<boolean> {
    const { at, outcome, userId, grantId, client, server, name, durationMs, detail } = entry;
    this.#rows.push([
      at,
      'call',
      outcome,
      userId,
      grantId,
      client,
      server,
      name,
      durationMs,
      detail,
      entry.arguments,
      entry.result,
    ]);
    if (grantId !== null && at - (this.#lastUses.get(grantId) ?? 0) >= LAST_USE_MS)
      this.#noteUse(grantId, at);
    this.#open--;
    return this.#join(this.#open === 0);
  }

  /** Tries again what could not be written, and resolves to whether the trail works again. */
  retry(): Promise<boolean> {
    // With no rows here, another attempt has them. Writing none would succeed even on a full disk.
    return this.#rows.length === 0 ? this.#lastWritten : this.#join(true);
  }

  #join(isLast: boolean): Promise<boolean> {
    if (!this.#batch) {
      let settle: (written: boolean) => void = () => {};
      const written = new Promise<boolean>((resolve) => {
        settle = resolve;
      });
      this.#lastWritten = written;
      this.#batch = {
        written,
        settle,
        timer: isLast ? undefined : this.#clock.after(GATHER_MS, () => this.#flush()),
      };
    }
    const { written } = this.#batch;
    if (isLast) void this.#flush();
    return written;
  }

  async #flush(): Promise<void> {
    const batch = this.#batch;
    const rows = this.#rows;
    this.#batch = undefined;
    this.#rows = [];
    batch?.timer?.stop();
    try {
      // Once it has failed, callers are better served by a quick refusal than by another wait.
      await this.#append(rows, this.fault !== undefined);
      if (this.fault) this.#output.warn('the audit trail can be written again, so calls are served again');
      this.fault = undefined;
      batch?.settle(true);
    } catch (error) {
      if (!this.fault)
        this.#output.warn(
          `calls are refused, because the audit trail cannot be written: ${messageOf(error)}`,
        );
      // Callers are told this, and the server's address is not for them.
      this.fault = codeOf(error) === UNREACHABLE ? 'the database is out of reach' : messageOf(error);
      // The oldest are kept, because those calls ran and the later ones were refused.
      this.#rows = [...rows, ...this.#rows].slice(0, KEPT_WHILE_FAILING);
      batch?.settle(false);
    }
  }

  #noteUse(grantID: string, at: number): void {
    this.#lastUses.set(grantID, at);
    if (!this.fault) noteLastUse(this.#store.db, grantID, at);
  }
}
