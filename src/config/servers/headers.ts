// This module reads the headers that are sent to a remote server or a REST API.
import { ConfigFault, UnsetVariable, type Warn } from '../faults.js';
import { braceLastWord, expandVariables, type Variables } from '../variables.js';
import type { HeaderSource, TranslatedEntry } from './translation.js';

const TRANSPORT_HEADER =
  /^(mcp-.*|accept(-encoding)?|content-(type|length|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|host|last-event-id)$/;

export const NOT_IN_A_HEADER = /[^\t\x20-\x7e\xa0-\xff]/;

/** Returns the headers by lower-case name, with their variables replaced. */
export function readHeaders(
  given: ReadonlyMap<string, string | null>,
  entry: TranslatedEntry,
  variables: Variables,
  warn: Warn,
): Map<string, string> {
  const own = [...given].flatMap(([name, value]): HeaderSource[] =>
    value === null ? [] : [{ name, template: braceLastWord(value), path: [...entry.path, 'headers', name] }],
  );
  const headers = new Map<string, string>();
  for (const { name: written, template, path, replaces, needs } of [...own, ...entry.addedHeaders]) {
    const name = written.toLowerCase();
    if (needs && !variables.env[needs]) throw new UnsetVariable(path, needs, 'set it');
    // Many published snippets set Accept or Content-Type, so these are dropped rather than refused.
    if (TRANSPORT_HEADER.test(name)) {
      warn(path, 'the gateway sets this header itself, so it has no effect');
      continue;
    }
    if (replaces) headers.delete(name);
    if (headers.has(name)) throw new ConfigFault(path, `sets the header ${name} a second time; keep one`);
    const value = expandVariables(template.normalize(), path, variables).trim();
    if (NOT_IN_A_HEADER.test(value))
      throw new ConfigFault(path, 'holds a line break or a character that a header cannot carry; remove it');
    headers.set(name, value);
  }
  return headers;
}
