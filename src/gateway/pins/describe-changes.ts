import type { RawJSON } from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import { revealInvisible } from '../../mcp/show-json.js';
import { quote } from '../../platform/text.js';
import type { Pin } from './pins.js';
import { roleOf } from './role-pins.js';

const SHOWN_TOOLS = 3;
const SHOWN_FIELDS = 8;

/** One sentence, without its full stop, on tools and declared roles that wait to be accepted. */
export function describeChanges(server: string, changed: readonly string[], isHeld: boolean): string {
  const tools = changed.filter((tool) => roleOf({ tool }) === undefined);
  const roles = changed.flatMap((tool) => roleOf({ tool }) ?? []);
  const clauses = tools.length > 0 ? [describeTools(tools, isHeld)] : [];
  if (roles.length > 0)
    clauses.push(
      `changed ${roles.length === 1 ? 'a role' : 'roles'} in use, and no grant gains by that until it is accepted: ${listNames(roles)}`,
    );
  return `server ${quote(server)} has ${clauses.join('; it has also ')}`;
}

/** A tool's own name with every character visible, or `role NAME`. */
export function showName(pin: Pick<Pin, 'tool'>): string {
  const role = roleOf(pin);
  return role === undefined ? revealInvisible(pin.tool) : `role ${role}`;
}

function listNames(all: readonly string[]): string {
  const names = all.slice(0, SHOWN_TOOLS).map((name) => quote(name));
  return names.join(', ') + (all.length > names.length ? ` and ${all.length - names.length} more` : '');
}

function describeTools(tools: readonly string[], isHeld: boolean): string {
  const what = tools.length === 1 ? 'a new or changed tool, which is' : 'new or changed tools, which are';
  return `${what} ${isHeld ? 'held until accepted' : 'served but not accepted'}: ${listNames(tools)}`;
}

/** For the trail, which outlasts the diff. Both definitions are canonical. */
export function nameChangedFields(accepted: RawJSON, offered: RawJSON): string {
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
