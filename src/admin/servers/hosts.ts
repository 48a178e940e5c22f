// This module records the hosts that servers' sandboxes have refused, and those that an admin has allowed since.
import { recordEvent } from '../../audit/entries.js';
import { recordFolded } from '../../audit/folding.js';
import type { ServerEntry } from '../../config/config.js';
import { HOUR_MS } from '../../platform/clock.js';
import { type Destination, formatDestination, parseDestination } from '../../platform/host-patterns.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import {
  findHostList,
  type HostRefusal,
  isDenied,
  isListed,
} from '../../upstreams/stdio/sandbox/network/host-check.js';
import type { AdminContext, QueryContext } from '../context.js';

export interface ServerHost {
  readonly server: string;
  /** It has the form `host:port`. */
  readonly destination: string;
  readonly state: 'allowed' | 'refused' | 'dismissed';
  readonly at: number;
  /** Says how to change the config, if nothing else can allow this host. */
  readonly configFix: string | undefined;
}

/** A server's entry in the config, of any kind. */
type NamedEntry = Pick<ServerEntry, 'name'>;

type HostKey = Pick<ServerHost, 'server' | 'destination'>;

/** A server has this many refused hosts at most, and each is audited once in this time. */
const MAX_REFUSED = 20;
const REPEAT_MS = HOUR_MS;

/** Records a refusal. Returns whether its host is a new one, of which the owner should be told. */
export function recordRefusedHost(
  { store, clock }: QueryContext,
  server: string,
  refusal: HostRefusal,
): Promise<boolean> {
  const destination = formatDestination(refusal.destination);
  const { privateAddress = null } = refusal;
  const at = clock.now();
  const entry = { kind: 'sandbox', outcome: 'refused', server } as const;
  return store.transact(async ({ db }) => {
    const rows = await db
      .selectFrom('refusedHosts')
      .selectAll()
      .where('server', '=', server)
      .orderBy('at')
      .execute();
    const known = rows.find((row) => row.destination === destination);
    const replaced = known ?? rows.at(-MAX_REFUSED);
    // A host that was listed after its refusal can turn out to be private.
    const isNew = !known || (privateAddress !== null && known.privateAddress === null);
    if (replaced && !(known && isNew) && Math.abs(at - replaced.at) < REPEAT_MS) {
      // Hosts past the limit are only counted.
      if (!known)
        await recordFolded(db, [{ ...entry, name: null, detail: null, userId: OWNER_ID, at }], REPEAT_MS);
      return false;
    }
    if (replaced) await deleteHost(db, 'refusedHosts', replaced);
    const isDismissed = known?.isDismissed ?? 0;
    await db
      .insertInto('refusedHosts')
      .values({ server, destination, privateAddress, isDismissed, at })
      .execute();
    const detail = privateAddress && `on the private address ${privateAddress}`;
    await recordEvent(db, at, { ...entry, name: destination, detail });
    return isNew && !refusal.isDenied;
  });
}

export async function isHostAllowed(
  db: Database,
  server: string,
  destination: Destination,
): Promise<boolean> {
  const key = { server, destination: formatDestination(destination) };
  return (
    (await db
      .selectFrom('allowedHosts')
      .select('server')
      .where((eb) => eb.and(key))
      .executeTakeFirst()) !== undefined
  );
}

/** Lists these servers' hosts, except for the refused ones that their entries allow or deny by now. */
export function listHosts({ store }: QueryContext, entries: readonly NamedEntry[]): Promise<ServerHost[]> {
  return readHosts(store.db, entries);
}

async function readHosts(db: Database, entries: readonly NamedEntry[]): Promise<ServerHost[]> {
  const allowed = await db.selectFrom('allowedHosts').selectAll().orderBy('destination').execute();
  const refused = await db.selectFrom('refusedHosts').selectAll().orderBy('destination').execute();
  return entries.flatMap((entry) => [
    ...refused
      .filter(({ server }) => server === entry.name)
      .flatMap(({ server, destination, privateAddress, isDismissed, at }): ServerHost[] => {
        const parsed = parseDestination(destination) as Destination;
        if (isSettled(entry, parsed, privateAddress ?? undefined)) return [];
        const configFix = findConfigFix(entry, parsed, privateAddress ?? undefined);
        return [{ server, destination, state: isDismissed ? 'dismissed' : 'refused', at, configFix }];
      }),
    ...allowed
      .filter(({ server }) => server === entry.name)
      .map(
        ({ server, destination, createdAt }): ServerHost => ({
          server,
          destination,
          state: 'allowed',
          at: createdAt,
          configFix: undefined,
        }),
      ),
  ]);
}

function isSettled(entry: NamedEntry, destination: Destination, privateAddress: string | undefined): boolean {
  const list = findHostList(entry);
  return (
    list !== undefined && (isListed(list.listed, destination, privateAddress) || isDenied(list, destination))
  );
}

function findConfigFix(
  entry: NamedEntry,
  destination: Destination,
  privateAddress: string | undefined,
): string | undefined {
  if (!privateAddress && findHostList(entry)) return undefined;
  const hosts = new Set([destination.host, privateAddress ?? destination.host]);
  const additions = [...hosts].map((host) => `"${formatDestination({ ...destination, host })}"`);
  const reason = privateAddress ? 'It is on a private address' : 'The server has no list of hosts';
  return `${reason}, so only the config can allow it: add ${additions.join(' and ')} to the server's "sandbox.network".`;
}

/** Only a host that was refused can be allowed, so no request can name an address of its own. */
export function allowHost(
  { store, clock, actor }: AdminContext,
  entry: NamedEntry,
  destination: string,
): Promise<void> {
  const key = { server: entry.name, destination };
  return store.transact(async ({ db }) => {
    const host = (await readHosts(db, [entry])).find((found) => found.destination === destination);
    if (!host)
      throw new OperatorError(`server ${quote(entry.name)} has no refused host ${quote(destination)}.`);
    if (host.configFix) throw new OperatorError(`${destination} was not allowed. ${host.configFix}`);
    if (host.state === 'allowed') return;
    await deleteHost(db, 'refusedHosts', key);
    await db
      .insertInto('allowedHosts')
      .values({ ...key, createdAt: clock.now() })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await recordDecision(db, { clock, actor }, 'allowed', key);
  });
}

/** Takes back an allowed host, and ends the connections to it in every process. */
export function removeHost(
  { store, clock, actor }: AdminContext,
  entry: NamedEntry,
  destination: string,
): Promise<void> {
  const key = { server: entry.name, destination };
  return store.transact(async ({ db, publish }) => {
    if (!(await deleteHost(db, 'allowedHosts', key)))
      throw new OperatorError(`server ${quote(key.server)} has no allowed host ${quote(key.destination)}.`);
    await recordDecision(db, { clock, actor }, 'removed', key);
    await publish('host-removed', JSON.stringify(key));
  });
}

/** The host stays refused, and no longer waits for a decision. */
export async function dismissHost(
  { store }: QueryContext,
  entry: NamedEntry,
  destination: string,
): Promise<void> {
  const key = { server: entry.name, destination };
  await store.db
    .updateTable('refusedHosts')
    .set({ isDismissed: 1 })
    .where((eb) => eb.and(key))
    .execute();
}

export async function moveHosts(db: Database, from: string, to: string): Promise<void> {
  for (const table of ['allowedHosts', 'refusedHosts'] as const)
    await db.updateTable(table).set({ server: to }).where('server', '=', from).execute();
}

export async function dropHosts(db: Database, server: string): Promise<void> {
  for (const table of ['allowedHosts', 'refusedHosts'] as const)
    await db.deleteFrom(table).where('server', '=', server).execute();
}

async function deleteHost(
  db: Database,
  table: 'allowedHosts' | 'refusedHosts',
  { server, destination }: HostKey,
): Promise<boolean> {
  const deletion = db.deleteFrom(table).where('server', '=', server).where('destination', '=', destination);
  return (await deletion.executeTakeFirstOrThrow()).numDeletedRows > 0n;
}

function recordDecision(
  db: Database,
  { clock, actor }: Omit<AdminContext, 'store'>,
  outcome: string,
  { server, destination }: HostKey,
): Promise<void> {
  const entry = {
    kind: 'sandbox',
    outcome,
    server,
    name: destination,
    detail: `from the ${actor.via}`,
  } as const;
  return recordEvent(db, clock.now(), { ...entry, userId: actor.userID });
}
