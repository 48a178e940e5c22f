// Describes changed definitions in words, for the log, notices and the audit trail.
import type { RawJSON } from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import { revealInvisible } from '../../mcp/show-json.js';
import { quote, quoteSome } from '../../platform/text.js';
import { findTreatment, type Pin, type PinMode, type Pins, subjectOf, type Treatment } from './pins.js';

const SHOWN_FIELDS = 8;

const TREATMENTS: Record<Treatment, string> = {
  held: 'held until accepted',
  kept: 'served without the new wording until accepted',
  served: 'served but not accepted',
};

/** One sentence, without its full stop, on the pins of these names, which wait to be accepted. */
export function describeChanges(
  server: string,
  changed: readonly string[],
  mode: PinMode,
  pins: Pins | undefined,
): string {
  const groups = new Map<string, string[]>();
  for (const tool of new Set(changed)) {
    const key = subjectOf(tool).type + findTreatment(mode, pins, tool);
    const group = groups.get(key) ?? [];
    group.push(tool);
    groups.set(key, group);
  }
  const clauses = [...groups.values()].map((tools) => describeGroup(tools, mode, pins));
  return `server ${quote(server)} has ${clauses.join('; it also has ')}`;
}

/** A tool's own name with every character visible, `prompt NAME`, `role NAME` or `instructions`. */
export function showName({ tool }: Pick<Pin, 'tool'>): string {
  const { type, name } = subjectOf(tool);
  if (type === 'instructions') return type;
  return type === 'tool' ? revealInvisible(name) : `${type} ${revealInvisible(name)}`;
}

/** They are all of one type, and treated alike. */
function describeGroup(tools: readonly string[], mode: PinMode, pins: Pins | undefined): string {
  const [first = ''] = tools;
  const { type } = subjectOf(first);
  const treatment = findTreatment(mode, pins, first);
  const isOne = tools.length === 1;
  if (type === 'instructions') return `changed instructions, which are ${TREATMENTS[treatment]}`;
  if (type === 'role')
    return `changed ${isOne ? 'a role' : 'roles'} in use, and no grant gains by that until it is accepted: ${listNames(tools)}`;
  const state = mode !== 'keep' ? 'new or changed' : treatment === 'held' ? 'new' : 'changed';
  const what = isOne ? `a ${state} ${type}, which is` : `${state} ${type}s, which are`;
  return `${what} ${TREATMENTS[treatment]}: ${listNames(tools)}`;
}

function listNames(all: readonly string[]): string {
  return quoteSome(all.map((tool) => subjectOf(tool).name));
}

/** Names the changed fields for the audit trail, which outlasts the diff. Both definitions are canonical. */
export function nameChangedFields(accepted: RawJSON, offered: RawJSON): string {
  if (offered[0] === '[') return 'its text';
  const [before, after] = [splitObject(accepted), splitObject(offered)];
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (key) => before.get(key) !== after.get(key),
  );
  return (
    changed
      .slice(0, SHOWN_FIELDS)
      .map((key) => quote(key))
      .join(', ') || 'a repeated key'
  );
}
