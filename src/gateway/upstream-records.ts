import type { Database } from '../store/store.js';
import { OWNER_ID } from '../store/tables.js';
import type { Listing, UpstreamStatus } from '../upstreams/upstream.js';
import type { Claims } from './exposed-names.js';

export type ServerState = UpstreamStatus['state'] | 'disabled';

/** What the store keeps of a server: its state for `status`, and its lists and names for the next start. */
export interface UpstreamRecord {
  readonly name: string;
  readonly state: ServerState;
  readonly cause: string | undefined;
  readonly toolCount: number;
  readonly listing: Listing | undefined;
  readonly claims: Claims | undefined;
  readonly promptClaims: Claims | undefined;
  /** For a server whose name may pass to another: which of them the lists and names belong to. */
  readonly createdAt?: number | undefined;
}

export interface RecordChanges {
  readonly changed: readonly (UpstreamRecord & { readonly position: number })[];
  /** The names of servers that have gone. */
  readonly dropped: readonly string[];
  /** Has the catalog give names up to their stored holder. False if that is no server of this replica's. */
  cede(contest: Contest): boolean;
}

/** Names that this replica has given one server, and another replica had given another. */
export interface Contest {
  readonly kind: 'tool' | 'prompt';
  readonly loser: string;
  readonly holder: string;
  /** The holder's, as stored. */
  readonly createdAt: number | undefined;
  readonly claims: Claims;
}

export async function listUpstreamRecords(db: Database, commandLine: string): Promise<UpstreamRecord[]> {
  const rows = await db
    .selectFrom('upstreams')
    .selectAll()
    .where('commandLine', '=', commandLine)
    .orderBy('position')
    .execute();
  return rows.map((row) => ({
    name: row.name,
    state: row.state as ServerState,
    cause: row.cause ?? undefined,
    toolCount: row.toolCount,
    listing: row.listing === null ? undefined : JSON.parse(row.listing),
    ...JSON.parse(row.names ?? '{}'),
  }));
}

export function saveUpstreamRecords(
  db: Database,
  commandLine: string,
  changes: RecordChanges,
): Promise<void> {
  return db.transaction().execute((transaction) => writeUpstreamRecords(transaction, commandLine, changes));
}

export async function writeUpstreamRecords(
  transaction: Database,
  commandLine: string,
  { changed, dropped }: Omit<RecordChanges, 'cede'>,
): Promise<void> {
  for (const name of dropped)
    await transaction
      .deleteFrom('upstreams')
      .where('commandLine', '=', commandLine)
      .where('name', '=', name)
      .execute();
  for (const {
    name,
    position,
    state,
    cause,
    toolCount,
    listing,
    claims,
    promptClaims,
    createdAt,
  } of changed) {
    const values = {
      position,
      state,
      cause: cause ?? null,
      toolCount,
      listing: listing ? JSON.stringify(listing) : null,
      names: JSON.stringify({ claims, promptClaims, createdAt }),
    };
    await transaction
      .insertInto('upstreams')
      .values({ commandLine, name, userId: OWNER_ID, ...values })
      .onConflict((conflict) => conflict.columns(['commandLine', 'name']).doUpdateSet(values))
      .execute();
  }
}
