import type { CommonServerConfig } from './config.js';
import { closedFields, nonEmptyText, tableOf, text, validate } from './schema/values.js';
import type { KeyPath, Table } from './table.js';

const override = closedFields({
  name: text.regex(/^[\w-]{1,64}$/, 'is not a tool name; use up to 64 letters, digits, _ and -'),
  description: nonEmptyText,
});

export function readOverrides(entry: Table, path: KeyPath): Pick<CommonServerConfig, 'overrides'> {
  const given = entry.get('overrides') ?? new Map();
  return { overrides: validate(tableOf(nonEmptyText, override), given, [...path, 'overrides']) };
}
