// The definitions that wait for a person: listing them with a diff, and accepting them.
import { recordEvent } from '../../audit/entries.js';
import type { Database, Store } from '../../store/store.js';
import { showName } from './change-messages.js';
import { type DiffLine, diffDefinitions } from './definition-diff.js';
import { loadPins } from './pin-records.js';
import { findTreatment, type PinSubject, subjectOf, type Treatment } from './pins.js';
import { findBaseline } from './role-pins.js';

export type { DiffLine };

/** A definition that a server offers and that nobody has accepted. */
export interface PinChange {
  readonly server: string;
  /** The name of its pin. For a tool, that is its own name, exactly as the server spells it. */
  readonly tool: string;
  /** The same for a person, with every character visible. */
  readonly shownTool: string;
  readonly subject: PinSubject;
  readonly kind: 'new' | 'changed';
  /** What clients get of it meanwhile. What a role gains is always held. */
  readonly treatment: Treatment;
  /** The grant whose own connection lists it, if the shared list does not. A tool can wait once for each. */
  readonly grantID: string | undefined;
  readonly seenAt: number;
  /** Of the waiting definition. It covers the tool's name, so it is unique within its server. */
  readonly digest: string;
  readonly diff: readonly DiffLine[];
}

export interface Acceptance {
  readonly commandLine: string;
  readonly server: string;
  /** What the person saw. A definition that has changed again since then keeps waiting. */
  readonly only?: readonly { readonly tool: string; readonly digest: string }[] | undefined;
  readonly userID: string;
  /** For the trail, such as `dashboard` or `command line`. */
  readonly via: string;
}

/** By server and tool. */
export async function listPinChanges(
  db: Database,
  commandLine: string,
  server?: string,
): Promise<PinChange[]> {
  const rows = await db
    .selectFrom('pins')
    .innerJoin('pinnedServers', (join) =>
      join
        .onRef('pinnedServers.commandLine', '=', 'pins.commandLine')
        .onRef('pinnedServers.server', '=', 'pins.server'),
    )
    .selectAll('pins')
    .select('mode')
    .where('pins.commandLine', '=', commandLine)
    .where('state', '=', 'waiting')
    .$if(server !== undefined, (query) => query.where('pins.server', '=', server ?? ''))
    .orderBy('pins.server')
    .orderBy('tool')
    .orderBy('grantId')
    .execute();
  if (rows.length === 0) return [];
  const pins = await loadPins(db, commandLine, server);
  return rows.map((row) => {
    const accepted = findBaseline(pins.get(row.server), row.tool);
    return {
      server: row.server,
      tool: row.tool,
      shownTool: showName(row),
      subject: subjectOf(row.tool),
      kind: accepted ? 'changed' : 'new',
      treatment: findTreatment(row.mode, pins.get(row.server), row.tool),
      grantID: row.grantId || undefined,
      seenAt: row.seenAt,
      digest: row.digest,
      diff: diffDefinitions(accepted?.definition, row.definition),
    };
  });
}

/** Returns what it accepted. A running gateway serves that within a second. */
export async function acceptPins(store: Store, acceptance: Acceptance, now: number): Promise<PinChange[]> {
  const { commandLine, server, only, userID, via } = acceptance;
  // The digest alone decides: it covers the name, which a form may not carry back unchanged.
  const seen = only && new Set(only.map(({ digest }) => digest));
  return store.transact(async ({ db, publish }) => {
    const waiting = await listPinChanges(db, commandLine, server);
    const changes = waiting.filter(({ digest }) => seen?.has(digest) ?? true);
    for (const { tool, shownTool, kind, digest, grantID } of changes) {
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
        .set({ state: 'accepted' })
        .where((eb) => eb.and({ ...ofTool, digest }))
        .execute();
      await recordEvent(db, now, {
        kind: 'pin',
        outcome: 'accepted',
        userId: userID,
        server,
        name: shownTool.slice(0, 256),
        detail: `${kind} definition ${digest.slice(0, 12)}, via ${via}`,
      });
    }
    if (changes.length > 0) await publish('pins-changed', server);
    return changes;
  });
}
