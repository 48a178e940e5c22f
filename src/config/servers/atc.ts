// This module reads the entry of an atc daemon.
import { resolve } from 'node:path';
import type { AtcServerConfig, CommonServerConfig } from '../config.js';
import { expandHome } from '../paths.js';
import { fields, nonEmptyText, tableOf, trueOrFalse, validate } from '../schema/values.js';
import type { KeyPath, Table } from '../table.js';
import { expandVariables, type Variables } from '../variables.js';

const schema = fields({
  socket: nonEmptyText,
  principals: tableOf(nonEmptyText, nonEmptyText),
  ownerReach: trueOrFalse,
});

export function readAtcServer(
  entry: Table,
  path: KeyPath,
  variables: Variables,
): Omit<AtcServerConfig, keyof CommonServerConfig> {
  const given = validate(schema, entry, path);
  const expand = (value: string, ...keys: KeyPath) =>
    validate(nonEmptyText, expandVariables(value, [...path, ...keys], variables), [...path, ...keys]);
  const principals = [...(given.principals ?? [])];
  return {
    kind: 'atc',
    socket:
      given.socket &&
      resolve(variables.projectDir, expandHome(expand(given.socket, 'socket'), variables.env)),
    principals: new Map(principals.map(([caller, name]) => [caller, expand(name, 'principals', caller)])),
    ownerReach: given.ownerReach ?? false,
  };
}
