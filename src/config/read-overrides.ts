import type { CommonServerConfig } from './config.js';
import type { KeyPath, Table } from './table.js';
import { closedFields, filledText, tableOf, text, validate } from './validate.js';

const override = closedFields({
  name: text.regex(/^[\w-]{1,64}$/, 'is not a tool name; use up to 64 letters, digits, _ and -'),
  description: filledText,
});

export function readOverrides(entry: Table, path: KeyPath): Pick<CommonServerConfig, 'overrides'> {
  const given = entry.get('overrides') ?? new Map();
  return { overrides: validate(tableOf(filledText, override), given, [...path, 'overrides']) };
}
