// This module checks a server's entry before a command writes it into the config.
import { ConfigFault, describeAt, MissingSecret, UnsetVariable } from '../faults.js';
import { readServer } from '../servers/entry.js';
import type { Table } from '../table.js';
import type { Variables } from '../variables.js';

type EntryCheck =
  | { readonly kind: 'sound'; readonly notes: readonly string[] }
  | { readonly kind: 'faulty'; readonly problem: string };

/** Reads an entry before it is written. An unset variable is only noted, since `serve` may run with other ones. */
export function checkEntry(name: string, entry: Table, variables: Variables): EntryCheck {
  const notes: string[] = [];
  // An entry that is switched off would not be read at all.
  const value = new Map(
    [...entry].filter(
      ([key, item]) => !(key === 'disabled' && item === true) && !(key === 'enabled' && item === false),
    ),
  );
  try {
    readServer({ name, value, path: [] }, variables, (path, problem) =>
      notes.push(describeAt(path, problem)),
    );
  } catch (error) {
    if (error instanceof UnsetVariable)
      notes.push(`needs the variable ${error.variable}, which is not set here`);
    else if (error instanceof MissingSecret) notes.push(error.message);
    else if (error instanceof ConfigFault) return { kind: 'faulty', problem: error.message };
    else throw error;
  }
  return { kind: 'sound', notes };
}
