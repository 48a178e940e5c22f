// This module refuses an entry that asks for a restriction which the gateway would not apply.
import { ConfigFault } from '../faults.js';
import { ENTRY } from '../schema/entry.js';
import { readSection } from '../schema/keys.js';
import { OAUTH } from '../schema/oauth.js';
import { OTHER_SWITCH } from '../schema/other-programs.js';
import { findValue, isTable, type KeyPath, type Table } from '../table.js';
import { refuseUnknownRestrictions } from '../unknown-keys.js';

/** The operator chooses the keys of these tables, so a misplaced restriction would pass for a name. */
const OPEN_TABLES = [
  'env',
  'headers',
  'http_headers',
  'env_http_headers',
  'credentials',
  'principals',
  'roles',
];

/** This maps each of our restrictions to the values that tell it from a variable or a header of that name. */
const MISPLACED_RESTRICTIONS: ReadonlyMap<string, RegExp> = new Map([
  ...['hide', 'only', 'ask', 'disabled_tools', 'enabled_tools'].map((key) => [key, /^/] as const),
  ['pin', /^(keep|hold)$/],
  ['disabled', /^true$/],
  ['sandbox', /^(true|\[object Map\])$/],
  ['enabled', /^false$/],
  ['isolation', /^(grant|project)$/],
  ['account', /^user$/],
  ['default_tools_approval_mode', /^/],
]);

/** A server must not run without a restriction that its entry asks for. */
export function refuseIgnoredRestrictions(entry: Table, path: KeyPath): void {
  refuseUnknownRestrictions(entry, Object.keys(ENTRY), path);
  for (const key of ['oauth', 'auth'])
    refuseUnknownRestrictions(findTable(entry, key), Object.keys(OAUTH), [...path, key]);
  for (const [tool, settings] of findTable(entry, 'tools')) {
    const at = [...path, 'tools', tool];
    if (!isTable(settings))
      throw new ConfigFault(at, 'must be the settings of one tool; list tools under "hide", "only" or "ask"');
    readSection(OTHER_SWITCH, settings, at);
    refuseUnknownRestrictions(settings, ['enabled', 'approval_mode'], at);
  }
  for (const key of OPEN_TABLES) {
    const [misplaced] =
      [...findTable(entry, key)].find(([name, value]) =>
        MISPLACED_RESTRICTIONS.get(name)?.test(String(value)),
      ) ?? [];
    if (misplaced)
      throw new ConfigFault(
        [...path, key, misplaced],
        `restricts nothing inside "${key}"; move it up into the server's entry`,
      );
  }
}

function findTable(entry: Table, key: string): Table {
  const value = findValue(entry, [key]);
  return isTable(value) ? value : new Map();
}
