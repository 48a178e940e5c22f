// Writes the audit entries of calls, in batches.
import { LRUCache } from 'lru-cache';
import type { Clock, Timer } from '../platform/clock.js';
import { codeOf, messageOf } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { UNREACHABLE } from '../store/outage.js';
import type { Append, Database, Store } from '../store/store.js';
import type { CallEntry } from './entries.js';
import { RepeatedRefusals } from './repeated-refusals.js';

export type OnWritten = (entries: readonly CallEntry[]) => void;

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
const GATHER_MS = 4;
const KEPT_WHILE_FAILING = 10_000;

/** Writes the entries of calls, in batches. A call is answered only once its entry is in the store. */
export class AuditTrail {
  /** Why the last write failed, until one succeeds. */
  fault: string | undefined;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #output: Output;
  readonly #append: Append;
  readonly #refusals: RepeatedRefusals;
  readonly #onWritten: OnWritten | undefined;
  readonly #lastUses = new LRUCache<string, number>({ max: 20_000 });
  #entries: CallEntry[] = [];
  #batch: { written: Promise<boolean>; settle(written: boolean): void; timer: Timer | undefined } | undefined;
  #lastWritten = Promise.resolve(true);
  #open = 0;

  constructor(store: Store, clock: Clock, output: Output, onWritten?: OnWritten) {
    this.#store = store;
    this.#clock = clock;
    this.#output = output;
    this.#append = store.prepareAppend('auditEntries', COLUMNS);
    this.#refusals = new RepeatedRefusals(store.db, clock);
    this.#onWritten = onWritten;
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
    const { at, grantId } = entry;
    // The distance either way, because the clock may have been set back.
    if (grantId !== null && Math.abs(at - (this.#lastUses.get(grantId) ?? 0)) >= LAST_USE_MS)
      this.#noteUse(grantId, at);
    this.#open--;
    const folded = entry.outcome === 'refused' && !this.fault ? this.#refusals.fold(entry) : undefined;
    if (!folded) return this.#add(entry);
    return folded.then(
      () => {
        this.#onWritten?.([entry]);
        return true;
      },
      // As an ordinary entry it waits for the store, and reports the fault if that lasts.
      () => this.#add(entry),
    );
  }

  /** Tries again what could not be written, and resolves to whether the audit trail works again. */
  retry(): Promise<boolean> {
    // With no entries here, another attempt has them. Writing none would succeed even on a full disk.
    return this.#entries.length === 0 ? this.#lastWritten : this.#join(true);
  }

  #add(entry: CallEntry): Promise<boolean> {
    this.#entries.push(entry);
    return this.#join(this.#open === 0);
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
    const entries = this.#entries;
    this.#batch = undefined;
    this.#entries = [];
    batch?.timer?.stop();
    try {
      // Once it has failed, callers are better served by a quick refusal than by another wait.
      await this.#append(entries.map(toRow), this.fault !== undefined);
      this.#onWritten?.(entries);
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
      this.#entries = [...entries, ...this.#entries].slice(0, KEPT_WHILE_FAILING);
      batch?.settle(false);
    }
  }

  #noteUse(grantID: string, at: number): void {
    this.#lastUses.set(grantID, at);
    if (!this.fault) noteLastUse(this.#store.db, grantID, at);
  }
}

/** The values are in the order of `COLUMNS`. */
function toRow(entry: CallEntry): unknown[] {
  const { at, outcome, userId, grantId, client, server, name, durationMs, detail, result } = entry;
  return [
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
    result,
  ];
}

/** How far a grant's last use may lag. */
export const LAST_USE_MS = 60_000;

/** It is only shown, so a store that fails is left for other writes to report. */
export function noteLastUse(db: Database, grantID: string, at: number): void {
  db.updateTable('grants')
    .set({ lastUsedAt: at })
    .where('id', '=', grantID)
    .execute()
    .catch(() => {});
}
