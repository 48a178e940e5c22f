// This module reads the entry of an atc daemon.
import type { AtcServerConfig, CommonServerConfig } from '../config.js';
import { ATC } from '../schema/server-types.js';
import { nonEmptyText, validate } from '../schema/values.js';
import type { KeyPath } from '../table.js';
import { expandVariables, resolveInProject, type Variables } from '../variables.js';
import { readKeys, type TranslatedEntry } from './translation.js';

export function readAtcServer(
  entry: TranslatedEntry,
  variables: Variables,
): Omit<AtcServerConfig, keyof CommonServerConfig> {
  const given = readKeys(ATC, entry);
  function expand(value: string, ...keys: KeyPath): string {
    const path = [...entry.path, ...keys];
    return validate(nonEmptyText, expandVariables(value, path, variables), path);
  }

  return {
    kind: 'atc',
    ...given,
    socket: given.socket && resolveInProject(expand(given.socket, 'socket'), variables),
    principals: new Map(
      [...given.principals].map(([caller, name]) => [caller, expand(name, 'principals', caller)]),
    ),
  };
}
