import type { Config } from './config.js';
import { ConfigFault, type Warn } from './faults.js';
import { fields, table, text, trueOrFalse, validate } from './schema/values.js';
import type { Table } from './table.js';
import { refuseUnknownRestrictions, reportNearMisses } from './unknown-keys.js';
import { expandVariables, type Variables } from './variables.js';

/** What the trail keeps, and where notices go. */
export function readOversight(
  root: Table,
  variables: Variables,
  warn: Warn,
): Pick<Config, 'audit' | 'notify'> {
  const audit = validate(table, root.get('audit') ?? new Map(), ['audit']);
  reportNearMisses(audit, { restricting: [], others: ['bodies'] }, ['audit'], warn);
  refuseUnknownRestrictions(audit, ['bodies'], ['audit']);
  const { bodies = false } = validate(fields({ bodies: trueOrFalse }), audit, ['audit']);
  return { audit: { bodies }, notify: readNotify(root, variables) };
}

function readNotify(root: Table, variables: Variables): string | undefined {
  const value = root.get('notify') ?? '';
  // Codex has a `notify` of its own, which is a command line.
  if (Array.isArray(value) && value.every((word) => typeof word === 'string' && !/^https?:/i.test(word)))
    return undefined;
  const written = expandVariables(validate(text, value, ['notify']), ['notify'], variables).trim();
  if (written === '') return undefined;
  if (!/^https?:\/\/[^/]/i.test(written) || !URL.canParse(written))
    throw new ConfigFault(['notify'], 'must be a URL that starts with https:// or http://');
  return new URL(written).href;
}
