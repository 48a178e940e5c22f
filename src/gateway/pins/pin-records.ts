// The queries that load pins and record what a server offers.
import { recordEvent } from '../../audit/entries.js';
import { plural } from '../../platform/text.js';
import { type Database, dialectOf } from '../../store/store.js';
import { OWNER_ID, type Tables } from '../../store/tables.js';
import { nameChangedFields, showName } from './change-messages.js';
import { findTreatment, type Pin, type PinMode, type Pins, subjectOf, type Treatment } from './pins.js';
import { findBaseline } from './role-pins.js';

/** Stands in for a grant's id, for the list that all grants share. */
export const SHARED = '';

export interface PinKey {
  readonly commandLine: string;
  readonly server: string;
}

/** What a gateway has seen of one server. */
export interface ObservedDefinitions {
  readonly mode: PinMode;
  /** The unaccepted definitions in each list that is live, by grant. Undefined if it is no longer reviewed. */
  readonly lists: ReadonlyMap<string, readonly Pin[]> | undefined;
  /** The declared roles whose changes would give some grant more. */
  readonly waitingRoles?: readonly Pin[] | undefined;
  /** It repeats an earlier report, and withdraws nothing, since another replica may be offered that. */
  readonly isReminder?: boolean;
}

/** This many are enough that a server that goes back and forth is audited once, and one that never repeats fills no disk. */
const WITHDRAWN_PER_SERVER = 1000;

const ROWS_PER_STATEMENT = 100;

const MEANWHILE: Record<Treatment, string> = {
  held: 'held',
  kept: 'served without its new wording',
  served: 'served',
};

/** Loads the accepted pins by server. One whose first list was empty has an empty map. */
export async function loadPins(
  db: Database,
  commandLine: string,
  server?: string,
): Promise<Map<string, Pins>> {
  const rows = await db
    .selectFrom('pinnedServers')
    .leftJoin('pins', (join) =>
      join
        .onRef('pins.commandLine', '=', 'pinnedServers.commandLine')
        .onRef('pins.server', '=', 'pinnedServers.server')
        .on((eb) => eb.or([eb('state', '=', 'accepted'), eb('wasServed', '=', 1), eb('isRejected', '=', 1)])),
    )
    .select(['pinnedServers.server', 'entryDigest', 'definition', 'digest', 'tool', 'state', 'grantId'])
    .select(['wasServed', 'isRejected'])
    .where('pinnedServers.commandLine', '=', commandLine)
    .$if(server !== undefined, (query) => query.where('pinnedServers.server', '=', server ?? ''))
    .orderBy('grantId')
    .orderBy('seenAt', 'desc')
    .execute();
  const servers = new Map<string, Map<string, Pin[]> & { rejected: Set<string> }>();
  for (const { server: name, entryDigest, tool, definition, digest, state, grantId, ...flags } of rows) {
    const pins =
      servers.get(name) ??
      Object.assign(new Map(), { areToolsOnly: entryDigest === null, rejected: new Set<string>() });
    servers.set(name, pins);
    if (tool === null || definition === null || digest === null) continue;
    if (flags.isRejected) pins.rejected.add(tool);
    if (state !== 'accepted' && !flags.wasServed) continue;
    const accepted =
      state === 'accepted' ? [{ tool, definition, digest, isVariant: grantId !== SHARED }] : [];
    pins.set(tool, [...(pins.get(tool) ?? []), ...accepted]);
  }
  return servers;
}

export interface FirstList {
  readonly pins: readonly Pin[];
  readonly mode: PinMode;
  readonly entryDigest: string;
}

/** Call it in a transaction. False if another process has recorded a first list already. */
export async function recordFirstList(
  db: Database,
  key: PinKey,
  { pins, mode, entryDigest }: FirstList,
  now: number,
): Promise<boolean> {
  const inserted = await db
    .insertInto('pinnedServers')
    .values({ ...key, userId: OWNER_ID, mode, entryDigest })
    .onConflict((conflict) => conflict.doNothing())
    .returning('server')
    .executeTakeFirst();
  if (!inserted) return false;
  await writePins(db, key, pins, { state: 'accepted', grantId: SHARED, seenAt: now });
  const detail = `its first list, of ${countPins(pins)}`;
  await recordEvent(db, now, { kind: 'pin', outcome: 'recorded', server: key.server, detail });
  return true;
}

/** Counts them in words, as in "2 tools and 1 prompt". */
export function countPins(pins: readonly Pin[]): string {
  const types = pins.map(({ tool }) => subjectOf(tool).type);
  const parts = (['tool', 'prompt', 'role', 'instructions'] as const).flatMap((type) => {
    const count = types.filter((other) => other === type).length;
    if (count === 0) return [];
    return type === 'instructions' ? type : plural(count, type);
  });
  const last = parts.pop() ?? plural(0, 'tool');
  return parts.length > 0 ? `${parts.join(', ')} and ${last}` : last;
}

/**
 * Makes what waits match what is offered. Call it in a transaction. `unseen` are the definitions not seen before, of
 * which the first `maxEntries` are audited.
 */
export async function recordObserved(
  db: Database,
  key: PinKey,
  observed: ObservedDefinitions,
  { now, maxEntries }: { now: number; maxEntries: number },
): Promise<{ unseen: Pin[]; hasWithdrawn: boolean; hasAcceptedOffers: boolean }> {
  const pinned = await db
    .selectFrom('pinnedServers')
    .select('mode')
    .where((eb) => eb.and(key))
    .executeTakeFirst();
  if (!pinned) return { unseen: [], hasWithdrawn: false, hasAcceptedOffers: false };
  if (!observed.isReminder && pinned.mode !== observed.mode) {
    await db
      .updateTable('pinnedServers')
      .set({ mode: observed.mode })
      .where((eb) => eb.and(key))
      .execute();
  }
  const rows = await db
    .selectFrom('pins')
    .leftJoin('grants', 'grants.id', 'pins.grantId')
    .select(['digest', 'state', 'grantId', 'endedAt'])
    .where('pins.commandLine', '=', key.commandLine)
    .where('server', '=', key.server)
    .execute();
  const known = new Map(rows.map((row) => [row.digest, row]));
  const offered = mergeLists(observed);
  const unrecorded = [...offered.values()].filter(({ pin, grantId }) => {
    const row = known.get(pin.digest);
    return row?.state !== 'accepted' && !(row?.state === 'waiting' && row.grantId === grantId);
  });
  for (const grantId of new Set(unrecorded.map((offer) => offer.grantId))) {
    const pins = unrecorded.flatMap((offer) => (offer.grantId === grantId ? offer.pin : []));
    await writePins(db, key, pins, { state: 'waiting', grantId, seenAt: now });
  }
  const unseen = unrecorded.filter(({ pin }) => !known.has(pin.digest));
  await auditNews(db, key, observed.mode, unseen.slice(0, maxEntries), now);

  // What a stopped connection listed keeps waiting, or it would come and go with each idle spell.
  const withdrawn = rows.filter(
    ({ state, digest, grantId, endedAt }) =>
      state === 'waiting' &&
      !offered.has(digest) &&
      ((observed.lists?.has(grantId) ?? true) || endedAt !== null),
  );
  const hasWithdrawn = withdrawn.length > 0 && !observed.isReminder;
  if (hasWithdrawn) await withdraw(db, key, withdrawn);
  const hasAcceptedOffers = [...offered.keys()].some((digest) => known.get(digest)?.state === 'accepted');
  return { unseen: unseen.map(({ pin }) => pin), hasWithdrawn, hasAcceptedOffers };
}

/** Stores the definitions in this state, whether or not they have rows already. */
export async function writePins(
  db: Database,
  key: PinKey,
  pins: readonly Pin[],
  values: Pick<Tables['pins'], 'state' | 'grantId' | 'seenAt'>,
): Promise<void> {
  // PostgreSQL's index cannot hold a name of any length, so its key leaves the name out.
  const name = dialectOf(db) === 'sqlite' ? (['tool'] as const) : [];
  for (const batch of toBatches(pins)) {
    await db
      .insertInto('pins')
      .values(batch.map((pin) => ({ ...key, userId: OWNER_ID, ...values, ...toColumns(pin) })))
      .onConflict((conflict) =>
        conflict
          .columns(['commandLine', 'server', ...name, 'digest'])
          .doUpdateSet((eb) => ({ ...values, definition: eb.ref('excluded.definition') })),
      )
      .execute();
  }
}

export function toColumns({ tool, definition, digest }: Pin) {
  return { tool, definition, digest };
}

interface Offer {
  readonly pin: Pin;
  readonly grantId: string;
}

async function auditNews(
  db: Database,
  key: PinKey,
  mode: PinMode,
  unseen: readonly Offer[],
  now: number,
): Promise<void> {
  if (unseen.length === 0) return;
  const accepted = (await loadPins(db, key.commandLine, key.server)).get(key.server);
  for (const { pin, grantId } of unseen) {
    const before = findBaseline(accepted, pin.tool);
    const fields = before ? ` differs in ${nameChangedFields(before.definition, pin.definition)}` : '';
    const meanwhile = MEANWHILE[findTreatment(mode, accepted, pin.tool)];
    await recordEvent(db, now, {
      kind: 'pin',
      outcome: before ? 'changed' : 'new',
      server: key.server,
      name: showName(pin).slice(0, 256),
      grantId: grantId || null,
      detail: `definition ${pin.digest.slice(0, 12)}${fields}; ${meanwhile} while it waits`,
    });
  }
}

/** Each definition once, by digest, and as the shared list's if that has it. */
function mergeLists({ lists, waitingRoles = [] }: ObservedDefinitions): Map<string, Offer> {
  const offered = new Map<string, Offer>();
  for (const [grantId, pins] of [...(lists ?? []), [SHARED, waitingRoles] as const]) {
    for (const pin of pins)
      if (grantId === SHARED || !offered.has(pin.digest)) offered.set(pin.digest, { pin, grantId });
  }
  return offered;
}

async function withdraw(db: Database, key: PinKey, rows: readonly Pick<Pin, 'digest'>[]): Promise<void> {
  for (const digests of toBatches(rows.map(({ digest }) => digest))) {
    await db
      .updateTable('pins')
      .set({ state: 'withdrawn', definition: '' })
      .where((eb) => eb.and({ ...key, state: 'waiting' }))
      .where('digest', 'in', digests)
      .execute();
  }
  const latest = db
    .selectFrom('pins')
    .select('digest')
    .where((eb) => eb.and({ ...key, state: 'withdrawn' }))
    .orderBy('seenAt', 'desc')
    .limit(WITHDRAWN_PER_SERVER);
  await db
    .deleteFrom('pins')
    .where((eb) => eb.and({ ...key, state: 'withdrawn' }))
    .where('digest', 'not in', latest)
    .execute();
}

function* toBatches<T>(items: readonly T[]): Generator<T[]> {
  for (let from = 0; from < items.length; from += ROWS_PER_STATEMENT)
    yield items.slice(from, from + ROWS_PER_STATEMENT);
}
