import { ConfigFault } from './faults.js';
import { fields, text, validate } from './schema/values.js';
import { URL_KEYS } from './servers/http.js';
import type { KeyPath, Table } from './table.js';

export type ServerType = 'stdio' | 'http' | 'sse' | 'atc' | 'openapi' | 'tunnel';

/** By spelling, in lower case and without `-` or `_`. "local" and "remote" are Copilot's words. */
const TYPES: ReadonlyMap<string, ServerType> = new Map([
  ['stdio', 'stdio'],
  ['local', 'stdio'],
  ['http', 'http'],
  ['https', 'http'],
  ['streamablehttp', 'http'],
  ['remote', 'http'],
  ['sse', 'sse'],
  ['atc', 'atc'],
  ['openapi', 'openapi'],
  ['swagger', 'openapi'],
  ['tunnel', 'tunnel'],
]);

const UNSUPPORTED: readonly string[] = ['ws', 'websocket'];

/** The entry's `type`, or else what its keys imply. */
export function readServerType(entry: Table, path: KeyPath): ServerType {
  const spelling = validate(fields({ type: text }), entry, path)
    .type?.toLowerCase()
    .replace(/[\s_-]/g, '');
  if (spelling === undefined) {
    const urlKey = URL_KEYS.find((key) => entry.get(key));
    if (urlKey && entry.get('command'))
      throw new ConfigFault(path, `has both "command" and "${urlKey}"; remove one, or choose with "type"`);
    if (urlKey) return 'http';
    return entry.get('spec') && !entry.get('command') ? 'openapi' : 'stdio';
  }

  const type = TYPES.get(spelling);
  if (type) return type;
  throw new ConfigFault(
    [...path, 'type'],
    UNSUPPORTED.includes(spelling)
      ? `this release does not support ${spelling} servers; set "disabled": true`
      : 'must be "stdio", "http", "sse", "atc", "openapi" or "tunnel"',
  );
}
