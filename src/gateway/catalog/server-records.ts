// The stored record of each server: its state, its last lists and its exposed names.
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import type { Confinement, Listing, UpstreamStatus } from '../../upstreams/upstream.js';
import type { ExposedNames, NameClaims } from './exposed-names.js';

export type ServerState = UpstreamStatus['state'] | 'disabled';

/** What the store keeps of a server: its state for `status`, and its lists and names for the next start. */
export interface ServerRecord {
  readonly name: string;
  readonly state: ServerState;
  readonly cause: string | undefined;
  readonly confinement?: Confinement | undefined;
  readonly toolCount: number;
  readonly listing: Listing | undefined;
  readonly claims: NameClaims | undefined;
  readonly promptClaims: NameClaims | undefined;
  /** If a name may pass to another server, this says which of them the lists and names belong to. */
  readonly createdAt?: number | undefined;
}

export interface RecordChanges {
  readonly changed: readonly (ServerRecord & { readonly position: number })[];
  /** The names of servers that have gone. */
  readonly dropped: readonly string[];
  /** Has the catalog give names up to their stored holder. Returns false if that server does not run here. */
  yieldNames(conflict: NameConflict): boolean;
}

/** Names that this process has given to one server, and that the store has for another. */
export interface NameConflict {
  readonly kind: 'tool' | 'prompt';
  readonly loser: string;
  readonly holder: string;
  /** The holder's, as stored. */
  readonly createdAt: number | undefined;
  readonly claims: NameClaims;
  /** Moves the contested names from the loser to the holder. */
  reassign(names: ExposedNames): void;
}

export async function listServerRecords(db: Database, commandLine: string): Promise<ServerRecord[]> {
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

export function saveServerRecords(db: Database, commandLine: string, changes: RecordChanges): Promise<void> {
  return db.transaction().execute((transaction) => writeServerRecords(transaction, commandLine, changes));
}

export async function writeServerRecords(
  transaction: Database,
  commandLine: string,
  { changed, dropped }: Omit<RecordChanges, 'yieldNames'>,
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
    confinement,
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
      names: JSON.stringify({ claims, promptClaims, createdAt, confinement }),
    };
    await transaction
      .insertInto('upstreams')
      .values({ commandLine, name, userId: OWNER_ID, ...values })
      .onConflict((conflict) => conflict.columns(['commandLine', 'name']).doUpdateSet(values))
      .execute();
  }
}
