// Lists the definitions that wait to be accepted, each with a diff.
import type { Database } from '../../store/store.js';
import { showName } from './change-messages.js';
import { type DiffLine, diffDefinitions } from './definition-diff.js';
import { loadPins } from './pin-records.js';
import { findTreatment, type PinSubject, subjectOf, type Treatment } from './pins.js';
import { findBaseline } from './role-pins.js';

/** A definition that a server offers and that nobody has accepted. */
export interface PinChange {
  readonly server: string;
  /** The name of its pin. For a tool, that is its own name, exactly as the server spells it. */
  readonly tool: string;
  /** This is the name as a person is shown it, with every character visible. */
  readonly shownTool: string;
  readonly subject: PinSubject;
  readonly kind: 'new' | 'changed';
  /** What clients get of it meanwhile. What a role gains is always held. */
  readonly treatment: Treatment;
  /** The grant whose own connection lists it, if the shared list does not. A tool can wait once for each. */
  readonly grantID: string | undefined;
  readonly seenAt: number;
  /** A rejected definition no longer asks for a decision, but can still be accepted. */
  readonly isRejected: boolean;
  /** The digest of the waiting definition covers the tool's name, so it is unique within its server. */
  readonly digest: string;
  readonly diff: readonly DiffLine[];
}

/** The changes are ordered by server and tool. */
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
      isRejected: row.isRejected === 1,
      digest: row.digest,
      diff: diffDefinitions(accepted?.definition, row.definition),
    };
  });
}
