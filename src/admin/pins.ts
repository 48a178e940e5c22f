// This module lists, accepts and rejects the definitions that servers offer and that nobody has accepted yet.
import { recordEvent } from '../audit/entries.js';
import { listPinChanges, type PinChange } from '../gateway/pins/pin-changes.js';
import { loadPins } from '../gateway/pins/pin-records.js';
import { OperatorError } from '../platform/operator-error.js';
import { quote } from '../platform/text.js';
import type { Database } from '../store/store.js';
import type { AdminContext, QueryContext } from './context.js';
import type { Installation } from './installation.js';

interface Selection {
  readonly commandLine: string;
  readonly server: string;
  /** The digests of what the person saw. A definition that has changed again since then keeps waiting. */
  readonly digests?: readonly string[] | undefined;
}

/** Returns what it decided. A running gateway follows that within a second. */
export async function decidePins(
  { store, clock, actor }: AdminContext,
  outcome: 'accepted' | 'rejected',
  { commandLine, server, digests }: Selection,
): Promise<PinChange[]> {
  const seen = new Set(digests);
  return store.transact(async ({ db, publish }) => {
    const waiting = await listPinChanges(db, commandLine, server);
    // A rejection is undone only by accepting that very definition.
    const changes = waiting.filter(({ digest, isRejected }) =>
      digests ? seen.has(digest) && !(isRejected && outcome === 'rejected') : !isRejected,
    );
    for (const change of changes) {
      const { shownTool, kind, digest } = change;
      await (outcome === 'accepted' ? accept : reject)(db, commandLine, change);
      await recordEvent(db, clock.now(), {
        kind: 'pin',
        outcome,
        userId: actor.userID,
        server,
        name: shownTool.slice(0, 256),
        detail: `${kind} definition ${digest.slice(0, 12)}, via ${actor.via}`,
      });
    }
    if (changes.length > 0) await publish('pins-changed', server);
    return changes;
  });
}

async function accept(db: Database, commandLine: string, change: PinChange): Promise<void> {
  const { server, tool, digest, grantID } = change;
  const ofTool = { commandLine, server, tool };
  // A grant's variant stands beside the shared one, or accepting each would turn the other into a change.
  // The shared one sorts first, so it ends no variant that is accepted with it.
  if (grantID === undefined) {
    await db
      .deleteFrom('pins')
      .where((eb) => eb.and({ ...ofTool, state: 'accepted' }))
      .execute();
  }
  await db
    .updateTable('pins')
    .set({ state: 'accepted', isRejected: 0 })
    .where((eb) => eb.and({ ...ofTool, digest }))
    .execute();
  await db
    .updateTable('pins')
    .set({ isRejected: 0 })
    .where((eb) => eb.and({ ...ofTool, state: 'withdrawn' }))
    .execute();
}

async function reject(db: Database, commandLine: string, { server, digest }: PinChange): Promise<void> {
  await db
    .updateTable('pins')
    .set({ isRejected: 1 })
    .where((eb) => eb.and({ commandLine, server, digest }))
    .execute();
}

/** Accepts all that waits for one server, whether it is the config's or was given after `serve --`. */
export async function acceptServerPins(installation: Installation, server: string): Promise<PinChange[]> {
  const accepted: PinChange[] = [];
  let isKnown = installation.config.servers.some(({ name }) => name === server);
  for (const commandLine of listCommandLines(installation)) {
    isKnown ||= (await loadPins(installation.store.db, commandLine, server)).has(server);
    accepted.push(...(await decidePins(installation, 'accepted', { commandLine, server })));
  }
  if (!isKnown)
    throw new OperatorError(`There is no server ${quote(server)}. "gatehouse pins list" shows what waits.`);
  return accepted;
}

export async function listAllPinChanges(installation: Installation): Promise<PinChange[]> {
  const lists = listCommandLines(installation).map((commandLine) =>
    listPinChanges(installation.store.db, commandLine),
  );
  return (await Promise.all(lists)).flat();
}

/** Lists the changes of a running gateway. It goes server by server, since a diff loads every pin in its scope. */
export async function listWaitingPinChanges(
  { store: { db } }: QueryContext,
  commandLine: string,
): Promise<PinChange[]> {
  const servers = await selectWaiting(db, commandLine)
    .select('server')
    .distinct()
    .orderBy('server')
    .execute();
  const lists = await Promise.all(servers.map(({ server }) => listPinChanges(db, commandLine, server)));
  return lists.flat().filter(({ isRejected }) => !isRejected);
}

/** Lists one server's changes, with those that were rejected. */
export function listServerPinChanges({ store }: QueryContext, commandLine: string, server: string) {
  return listPinChanges(store.db, commandLine, server);
}

/** Lists one digest for each change. Every page counts them, so this works out no diff. */
export async function listWaitingPinDigests(
  { store: { db } }: QueryContext,
  commandLine: string,
): Promise<string[]> {
  const rows = await selectWaiting(db, commandLine).select('digest').orderBy('digest').execute();
  return rows.map(({ digest }) => digest);
}

export async function countWaitingPins(
  { store: { db } }: QueryContext,
  commandLine: string,
): Promise<Map<string, number>> {
  const rows = await selectWaiting(db, commandLine)
    .select(({ fn }) => ['server', fn.countAll().as('count')])
    .groupBy('server')
    .execute();
  return new Map(rows.map(({ server, count }) => [server, Number(count)]));
}

function selectWaiting(db: Database, commandLine: string) {
  return db.selectFrom('pins').where((eb) => eb.and({ commandLine, state: 'waiting', isRejected: 0 }));
}

/** The config's servers have the empty command line, and the latest `serve` may have been given another. */
function listCommandLines({ serving }: Installation): string[] {
  return [...new Set(['', serving?.commandLine ?? ''])];
}

/** Reads the accepted definitions of every server, and the changes that wait. */
export async function readPinState({ store: { db } }: QueryContext, commandLine: string) {
  return { accepted: await loadPins(db, commandLine), changes: await listPinChanges(db, commandLine) };
}
