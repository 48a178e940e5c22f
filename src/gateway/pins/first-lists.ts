// Accepts the new tools that come with an edit of a server's entry, or with a sign-in to it.
import { recordEvent } from '../../audit/entries.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import type { Listing } from '../../upstreams/upstream.js';
import { countPins, type PinKey, SHARED, writePins } from './pin-records.js';
import { isPromptOrInstructions, type Pin, type PinMode, readPins } from './pins.js';

export interface ReviewedList {
  readonly listing: Listing;
  readonly unaccepted: readonly Pin[];
}

/** The lists that a server has just given. */
export interface NewLists {
  readonly mode: PinMode;
  /** It is absent once this process has reported it, so that a replica with an older config does not keep undoing an edit. */
  readonly entryDigest: string | undefined;
  /** The lists are keyed by grant, and the shared one comes first. */
  readonly lists: ReadonlyMap<string, ReviewedList>;
}

/**
 * Under `keep`, accepts what is new in the first list after an edit of the server's entry or a sign-in to it, since
 * a person has just asked for that list. Call it in a transaction. True if the accepted pins have changed.
 */
export async function acceptFirstLists(
  db: Database,
  key: PinKey,
  { mode, entryDigest, lists }: NewLists,
  now: number,
): Promise<boolean> {
  const [first] = lists;
  const pinned = await db
    .selectFrom('pinnedServers')
    .select('entryDigest')
    .where((eb) => eb.and(key))
    .executeTakeFirst();
  if (!pinned || !first) return false;

  let hasChanged = false;
  async function accept(grantID: string, pins: readonly Pin[], occasion: string): Promise<void> {
    const unseen = await leaveOutKnown(db, key, pins);
    if (unseen.length === 0) return;
    hasChanged = true;
    await writePins(db, key, unseen, { state: 'accepted', grantId: grantID, seenAt: now });
    const detail = `${countPins(unseen)} ${occasion}`;
    await recordEvent(db, now, { kind: 'pin', outcome: 'recorded', server: key.server, detail });
  }

  if (entryDigest !== undefined && entryDigest !== pinned.entryDigest) {
    const [grantID, { listing, unaccepted }] = first;
    await db
      .updateTable('pinnedServers')
      .set({ entryDigest })
      .where((eb) => eb.and(key))
      .execute();
    if (pinned.entryDigest === null) {
      hasChanged = true;
      const pins = readPins(listing).filter(({ tool }) => isPromptOrInstructions(tool));
      await accept(SHARED, pins, 'that had not been pinned before');
    } else if (mode === 'keep') {
      await accept(grantID, unaccepted, 'that came with an edit of its entry');
    }
  }
  for (const grantID of await takeSignIns(db, key, [...lists.keys()])) {
    if (mode === 'keep')
      await accept(grantID, lists.get(grantID)?.unaccepted ?? [], 'that came with a sign-in');
  }
  return hasChanged;
}

/** A changed tool is not new, and one that waits or was rejected did not come with this list. */
async function leaveOutKnown(db: Database, key: PinKey, pins: readonly Pin[]): Promise<Pin[]> {
  if (pins.length === 0) return [];
  const rows = await db
    .selectFrom('pins')
    .select('tool')
    .where((eb) => eb.and(key))
    .where((eb) => eb.or([eb('state', '!=', 'withdrawn'), eb('isRejected', '=', 1)]))
    .execute();
  const known = new Set(rows.map(({ tool }) => tool));
  return pins.filter(({ tool }) => !known.has(tool));
}

/** Finds the grants whose list is the first of an account since it signed in. Each sign-in counts once. */
async function takeSignIns(db: Database, key: PinKey, grantIDs: readonly string[]): Promise<string[]> {
  // A command after `serve --` has no sign-in, whatever its name.
  if (key.commandLine !== '') return [];
  const signIns = await db
    .selectFrom('upstreamCredentials')
    .select('userId')
    .where((eb) => eb.and({ server: key.server, awaitsList: 1 }))
    .execute();
  const firsts: string[] = [];
  for (const { userId } of signIns) {
    const grants = await db.selectFrom('grants').select('id').where('userId', '=', userId).execute();
    const own = new Set([...grants.map(({ id }) => id), ...(userId === OWNER_ID ? [SHARED] : [])]);
    const grantID = grantIDs.find((id) => own.has(id));
    if (grantID === undefined) continue;
    firsts.push(grantID);
    await db
      .updateTable('upstreamCredentials')
      .set({ awaitsList: 0 })
      .where((eb) => eb.and({ server: key.server, userId }))
      .execute();
  }
  return firsts;
}
