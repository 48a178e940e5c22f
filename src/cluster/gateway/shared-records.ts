// This module stores servers' records when several replicas write them.
import type { ExposedNames, NameClaims } from '../../gateway/catalog/exposed-names.js';
import {
  type RecordChanges,
  type ServerRecord,
  writeServerRecords,
} from '../../gateway/catalog/server-records.js';
import type { Clock, Timer } from '../../platform/clock.js';
import type { Database } from '../../store/store.js';

type Saved = RecordChanges['changed'][number];
type Names = Pick<ServerRecord, 'claims' | 'promptClaims' | 'createdAt'>;

const RETRY_MS = 2000;
const KEYS = { tool: 'claims', prompt: 'promptClaims' } as const;

/** Each record is merged with the stored one, so that no replica undoes what another knows. */
export class SharedRecords {
  readonly #db: Database;
  readonly #commandLine: string;
  readonly #clock: Clock;
  readonly #latest = new Map<string, Saved>();
  #yieldNames: RecordChanges['yieldNames'] = () => false;
  #retry: Timer | undefined;
  #isStopped = false;

  constructor(db: Database, commandLine: string, clock: Clock) {
    this.#db = db;
    this.#commandLine = commandLine;
    this.#clock = clock;
  }

  async save({ changed, dropped, yieldNames }: RecordChanges): Promise<void> {
    if (this.#isStopped) return;
    this.#yieldNames = yieldNames;
    for (const name of dropped) this.#latest.delete(name);
    for (const record of changed) this.#latest.set(record.name, record);
    try {
      await this.#db.transaction().execute(async (db) => {
        await writeServerRecords(db, this.#commandLine, { changed: [], dropped });
        for (const record of changed)
          await writeServerRecords(db, this.#commandLine, {
            changed: [await this.#merge(db, record)],
            dropped: [],
          });
      });
    } catch (error) {
      this.#retry?.stop();
      if (!this.#isStopped) this.#retry = this.#clock.after(RETRY_MS, () => this.saveAgain());
      throw error;
    }
  }

  /** The stored state of a server may come from a replica that has gone, so this writes ours again. */
  saveAgain(): void {
    this.save({ changed: [...this.#latest.values()], dropped: [], yieldNames: this.#yieldNames }).catch(
      () => {},
    );
  }

  /** What becomes of this replica's servers from now on says nothing of the others'. */
  stop(): void {
    this.#isStopped = true;
    this.#retry?.stop();
  }

  async #merge(db: Database, record: Saved): Promise<Saved> {
    const row = await this.#select(db)
      .select(['toolCount'])
      .$if(!record.listing, (query) => query.select('listing'))
      .where('name', '=', record.name)
      .executeTakeFirst();
    const found: Names = JSON.parse(row?.names ?? '{}');
    const isSame = row !== undefined && found.createdAt === record.createdAt;
    const stored: Partial<Names> = isSame ? found : {};
    const merged = { ...record };
    if (isSame && row.listing) {
      merged.listing = JSON.parse(row.listing);
      if (record.state !== 'disabled') merged.toolCount = row.toolCount;
    }
    for (const kind of ['tool', 'prompt'] as const) {
      const [own, before] = [record[KEYS[kind]], stored[KEYS[kind]]];
      const known = new Set(listClaimed(before));
      const fresh = new Set(listClaimed(own).filter((exposed) => !known.has(exposed)));
      const kept =
        own && fresh.size > 0 ? await this.#yieldContested(db, record.name, kind, own, fresh) : own;
      merged[KEYS[kind]] = mergeClaims(kept, before);
    }
    return merged;
  }

  /** Replicas may see two servers' lists in different orders. The name's first holder in the store keeps it on all. */
  async #yieldContested(
    db: Database,
    loser: string,
    kind: keyof typeof KEYS,
    own: NameClaims,
    fresh: ReadonlySet<string>,
  ): Promise<NameClaims> {
    let kept = own;
    for (const row of await this.#select(db).where('name', '!=', loser).execute()) {
      const { [KEYS[kind]]: claims, createdAt }: Names = JSON.parse(row.names ?? '{}');
      const contested = new Set(listClaimed(claims).filter((exposed) => fresh.has(exposed)));
      if (!claims || contested.size === 0) continue;
      const holder = row.name;
      const reassign = (names: ExposedNames): void => reassignNames(names, loser, holder, claims);
      if (this.#yieldNames({ kind, loser, holder, createdAt, claims, reassign }))
        kept = withoutNames(kept, contested);
    }
    return kept;
  }

  #select(db: Database) {
    return db.selectFrom('upstreams').select(['name', 'names']).where('commandLine', '=', this.#commandLine);
  }
}

/** Past this, a catalog starts a server's names afresh. */
const MERGED_NAMES = 20_000;

/** Lists every name that a server keeps from the others. */
function listClaimed(claims: NameClaims | undefined): string[] {
  if (!claims) return [];
  return [
    ...claims.names.map(([, exposed]) => exposed),
    ...(claims.retired ?? []).map(([exposed]) => exposed),
  ];
}

/** Adds the names that only other replicas have served. Where they differ, this replica's own names win. */
function mergeClaims(own: NameClaims | undefined, others: NameClaims | undefined): NameClaims | undefined {
  if (!own || !others) return own ?? others;
  if (own.prefix !== others.prefix || others.names.length > MERGED_NAMES) return own;
  const claimed = new Set(listClaimed(own));
  const named = new Set(own.names.map(([ownName]) => ownName));
  const added = new Map(
    others.names.filter(([ownName, exposed]) => !named.has(ownName) && !claimed.has(exposed)),
  );
  return {
    prefix: own.prefix,
    names: [...own.names, ...added],
    renames: [...(own.renames ?? []), ...(others.renames ?? []).filter(([ownName]) => added.has(ownName))],
    retired: [...(own.retired ?? []), ...(others.retired ?? []).filter(([exposed]) => !claimed.has(exposed))],
  };
}

function withoutNames(claims: NameClaims, lost: ReadonlySet<string>): NameClaims {
  return {
    ...claims,
    names: claims.names.filter(([, exposed]) => !lost.has(exposed)),
    retired: claims.retired?.filter(([exposed]) => !lost.has(exposed)) ?? [],
  };
}

/** Takes from `loser` the names that the store has for `holder`. */
function reassignNames(names: ExposedNames, loser: string, holder: string, stored: NameClaims): void {
  const ceding = names.claimsOf(loser);
  const holding = mergeClaims(names.claimsOf(holder), stored) ?? stored;
  names.release(loser);
  names.release(holder);
  names.restore(holder, holding);
  if (ceding) names.restore(loser, withoutNames(ceding, new Set(listClaimed(stored))));
}
