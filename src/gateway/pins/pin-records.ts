import { recordEvent } from '../../audit/entries.js';
import { plural } from '../../platform/text.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import { nameChangedFields, showName } from './describe-changes.js';
import type { Pin, Pins } from './pins.js';
import { findBaseline, roleOf } from './role-pins.js';

/** Stands in for a grant's id, for the list that all grants share. */
export const SHARED = '';

export interface PinKey {
  readonly commandLine: string;
  readonly server: string;
}

/** What a gateway has seen of one server. */
export interface Sighting {
  readonly holds: boolean;
  /** The unaccepted definitions in each list that is live, by grant. Undefined if it is no longer reviewed. */
  readonly lists: ReadonlyMap<string, readonly Pin[]> | undefined;
  /** The declared roles whose changes would give some grant more. */
  readonly waitingRoles?: readonly Pin[] | undefined;
  /** It repeats an earlier sighting, and withdraws nothing, since another replica may be offered that. */
  readonly isReminder?: boolean;
}

/** Enough that a server that goes back and forth is audited once, and one that never repeats fills no disk. */
const WITHDRAWN_PER_SERVER = 1000;

const ROWS_PER_INSERT = 100;

/** By server. One whose first list was empty has an empty map. */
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
        .on('state', '=', 'accepted'),
    )
    .select(['pinnedServers.server', 'definition', 'digest', 'tool'])
    .where('pinnedServers.commandLine', '=', commandLine)
    .$if(server !== undefined, (query) => query.where('pinnedServers.server', '=', server ?? ''))
    .orderBy('grantId')
    .orderBy('seenAt', 'desc')
    .execute();
  const servers = new Map<string, Map<string, Pin[]>>();
  for (const { server: name, tool, definition, digest } of rows) {
    const pins = servers.get(name) ?? new Map<string, Pin[]>();
    servers.set(name, pins);
    if (tool !== null && definition !== null && digest !== null)
      pins.set(tool, [...(pins.get(tool) ?? []), { tool, definition, digest }]);
  }
  return servers;
}

/** Call it in a transaction. False if another process has recorded a first list already. */
export async function recordFirstList(
  db: Database,
  key: PinKey,
  pins: readonly Pin[],
  now: number,
): Promise<boolean> {
  const inserted = await db
    .insertInto('pinnedServers')
    .values({ ...key, userId: OWNER_ID, holds: 0 })
    .onConflict((conflict) => conflict.doNothing())
    .returning('server')
    .executeTakeFirst();
  if (!inserted) return false;
  const values = { ...key, userId: OWNER_ID, state: 'accepted', grantId: SHARED, seenAt: now } as const;
  for (let from = 0; from < pins.length; from += ROWS_PER_INSERT) {
    const rows = pins.slice(from, from + ROWS_PER_INSERT).map((pin) => ({ ...values, ...toColumns(pin) }));
    await db.insertInto('pins').values(rows).execute();
  }
  const roles = pins.filter((pin) => roleOf(pin) !== undefined).length;
  const detail = `its first list, of ${plural(pins.length - roles, 'tool')}${roles > 0 ? ` and ${plural(roles, 'role')}` : ''}`;
  await recordEvent(db, now, { kind: 'pin', outcome: 'recorded', server: key.server, detail });
  return true;
}

/** Makes what waits match what is offered. Call it in a transaction. `news` are the definitions not seen before. */
export async function recordSighting(
  db: Database,
  key: PinKey,
  sighting: Sighting,
  now: number,
): Promise<{ news: Pin[]; hasWithdrawn: boolean }> {
  const pinned = await db
    .selectFrom('pinnedServers')
    .select('holds')
    .where((eb) => eb.and(key))
    .executeTakeFirst();
  if (!pinned) return { news: [], hasWithdrawn: false };
  if (!sighting.isReminder && pinned.holds !== Number(sighting.holds)) {
    await db
      .updateTable('pinnedServers')
      .set({ holds: Number(sighting.holds) })
      .where((eb) => eb.and(key))
      .execute();
  }
  const rows = await db
    .selectFrom('pins')
    .leftJoin('grants', 'grants.id', 'pins.grantId')
    .select(['tool', 'digest', 'state', 'grantId', 'endedAt'])
    .where('pins.commandLine', '=', key.commandLine)
    .where('server', '=', key.server)
    .execute();
  const known = new Map(rows.map((row) => [row.digest, row]));
  const offered = mergeLists(sighting);
  const accepted =
    offered.size > 0 ? (await loadPins(db, key.commandLine, key.server)).get(key.server) : undefined;

  const news: Pin[] = [];
  for (const { pin, grantId } of offered.values()) {
    const row = known.get(pin.digest);
    if (row?.state === 'accepted' || (row?.state === 'waiting' && row.grantId === grantId)) continue;
    const values = { definition: pin.definition, state: 'waiting', grantId, seenAt: now } as const;
    if (row) {
      await db
        .updateTable('pins')
        .set(values)
        .where((eb) => eb.and({ ...key, tool: row.tool, digest: row.digest }))
        .execute();
      continue;
    }
    await db
      .insertInto('pins')
      .values({ ...key, ...toColumns(pin), ...values, userId: OWNER_ID })
      .execute();
    news.push(pin);
    const before = findBaseline(accepted, pin.tool);
    const isHeld = sighting.holds || roleOf(pin) !== undefined;
    const fields = before ? ` differs in ${nameChangedFields(before.definition, pin.definition)}` : '';
    await recordEvent(db, now, {
      kind: 'pin',
      outcome: before ? 'changed' : 'new',
      server: key.server,
      name: showName(pin).slice(0, 256),
      grantId: grantId || null,
      detail: `definition ${pin.digest.slice(0, 12)}${fields}; ${isHeld ? 'held' : 'served'} while it waits`,
    });
  }

  // What a stopped connection listed keeps waiting, or it would come and go with each idle spell.
  const withdrawn = rows.filter(
    ({ state, digest, grantId, endedAt }) =>
      state === 'waiting' &&
      !offered.has(digest) &&
      ((sighting.lists?.has(grantId) ?? true) || endedAt !== null),
  );
  const hasWithdrawn = withdrawn.length > 0 && !sighting.isReminder;
  if (hasWithdrawn) await withdraw(db, key, withdrawn);
  return { news, hasWithdrawn };
}

export function toColumns({ tool, definition, digest }: Pin) {
  return { tool, definition, digest };
}

/** Each definition once, by digest, and as the shared list's if that has it. */
function mergeLists({ lists, waitingRoles = [] }: Sighting): Map<string, { pin: Pin; grantId: string }> {
  const offered = new Map<string, { pin: Pin; grantId: string }>();
  for (const [grantId, pins] of [...(lists ?? []), [SHARED, waitingRoles] as const]) {
    for (const pin of pins)
      if (grantId === SHARED || !offered.has(pin.digest)) offered.set(pin.digest, { pin, grantId });
  }
  return offered;
}

async function withdraw(db: Database, key: PinKey, rows: readonly Omit<Pin, 'definition'>[]): Promise<void> {
  for (const { tool, digest } of rows) {
    await db
      .updateTable('pins')
      .set({ state: 'withdrawn', definition: '' })
      .where((eb) => eb.and({ ...key, tool, digest }))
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
