// The `settings` table holds single values as JSON. This module declares, reads and writes them.
import type { Database } from './store.js';

interface Settings {
  /** What the latest `serve` recorded for the other commands. */
  serving: Serving;
  /** The config that `serverIdentities` was last brought into line with. */
  serversSource: string;
  /** The ACME account's key and the certificate with its key, sealed. */
  acme: string;
  /** Recognises the secret without revealing it. */
  secretCheck: { readonly digest: string; readonly source: 'file' | 'environment' };
  /** The id of the last audit entry that `callTotals` and `toolTotals` cover. */
  totalledID: number;
  /** The same for `auditBlocks`. */
  indexedID: number;
  /** The same for `auditSources`. */
  countedID: number;
  /** Names the latest pruning by count. An earlier one that is still running stops. */
  evictionPlanID: string;
  trailCheckpoints: readonly Checkpoint[];
  webhookCheckpoints: readonly Checkpoint[];
  /** Set by a migration, until no webhook event is left in the clear, in a row or in free space. */
  hasPlainEvents: true;
  clockHistory: ClockHistory;
  /** Why the `serve` with this process id has no certificate for HTTPS, or null once it has one. */
  certificateState: { readonly pid: number; readonly problem: string | null };
  /** For each snapshot and `replaced-*` folder. */
  [copy: `copySeenAt ${string}`]: number;
  /** For each `serve`, by its id. */
  [serve: `configProblems:${string}`]: readonly string[];
  /** For each member, towards `limits.memberChangesPerDay`. */
  [user: `changes ${string}`]: { readonly day: number; readonly count: number };
}

export interface Serving {
  /** The public origin. */
  readonly origin: string;
  /** The origin for clients on this machine, unless `localUrl` is off. */
  readonly localOrigin?: string | undefined;
  readonly listening: string;
  /** As in the `grants` table. */
  readonly commandLine: string;
  readonly version: string;
  readonly pid: number;
}

/** The last id that a table had at a time. */
interface Checkpoint {
  readonly id: number;
  readonly at: number;
}

export interface ClockHistory {
  /** How long gateways have run on this store, by the monotonic clock. Time that several share counts once. */
  readonly uptime: number;
  /** The wall clock minus `uptime`. A step of the clock changes it, and so does sleep or downtime. */
  readonly offset: number;
  /** Earlier offsets, oldest first, and the uptime until which each may still turn out to be the right one. */
  readonly earlier: readonly { readonly offset: number; readonly until: number }[];
}

export async function findSetting<K extends keyof Settings>(
  db: Database,
  key: K,
): Promise<Settings[K] | undefined> {
  const row = await db.selectFrom('settings').select('value').where('key', '=', key).executeTakeFirst();
  return row && JSON.parse(row.value);
}

export async function saveSetting<K extends keyof Settings>(
  db: Database,
  key: K,
  setting: Settings[K],
): Promise<void> {
  const value = JSON.stringify(setting);
  await db
    .insertInto('settings')
    .values({ key, value })
    .onConflict((conflict) => conflict.column('key').doUpdateSet({ value }))
    .execute();
}
