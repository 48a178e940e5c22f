// This module reads the headers that are sent to a remote server or a REST API.
import { ConfigFault, UnsetVariable, type Warn } from '../faults.js';
import { fields, looseText, tableOf, text, validate } from '../schema/values.js';
import type { KeyPath, Table } from '../table.js';
import { braceBareVariable, expandVariables, type Variables } from '../variables.js';

const headerName = text.regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header name; write "Name": "value"');
const variableName = text.regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable, such as "API_TOKEN"');

const SHAPE = {
  headers: tableOf(headerName, looseText.nullable()),
  http_headers: tableOf(headerName, looseText),
  env_http_headers: tableOf(headerName, variableName),
  bearer_token_env_var: variableName,
};

const HELPER_KEYS = ['headersHelper', 'http_headers_helper'];

export const HEADER_KEYS: readonly string[] = [...Object.keys(SHAPE), ...HELPER_KEYS];

const TRANSPORT_HEADER =
  /^(mcp-.*|accept(-encoding)?|content-(type|length|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|host|last-event-id)$/;

/** The headers of every program's spelling, by lower-case name. */
export function readHeaders(
  entry: Table,
  path: KeyPath,
  variables: Variables,
  warn: Warn,
): Map<string, string> {
  const given = validate(fields(SHAPE), entry, path);
  const headers = new Map<string, string>();

  function add(written: string, template: string, ...keys: KeyPath): void {
    const name = written.toLowerCase();
    const at = [...path, ...keys];
    // Many published snippets set Accept or Content-Type, so these are dropped rather than refused.
    if (TRANSPORT_HEADER.test(name)) {
      warn(at, 'the gateway sets this header itself, so it has no effect');
      return;
    }
    if (headers.has(name)) throw new ConfigFault(at, `sets the header ${name} a second time; keep one`);
    const value = expandVariables(template.normalize(), at, variables).trim();
    if (/[^\t\x20-\x7e\xa0-\xff]/.test(value))
      throw new ConfigFault(at, 'holds a line break or a character that a header cannot carry; remove it');
    headers.set(name, value);
  }

  for (const key of ['headers', 'http_headers'] as const) {
    for (const [name, value] of given[key] ?? []) {
      if (value !== null) add(name, value.replace(/\S+$/, braceBareVariable), key, name);
    }
  }
  // In Codex, a variable that is set replaces the fixed header, and one that is not is passed over.
  for (const [name, variable] of given.env_http_headers ?? []) {
    if (!variables.env[variable]) continue;
    headers.delete(name.toLowerCase());
    add(name, `\${${variable}}`, 'env_http_headers', name);
  }
  const tokenVariable = given.bearer_token_env_var;
  if (tokenVariable) {
    if (!variables.env[tokenVariable])
      throw new UnsetVariable([...path, 'bearer_token_env_var'], tokenVariable, 'set it');
    add('authorization', `Bearer \${${tokenVariable}}`, 'bearer_token_env_var');
  }

  for (const key of HELPER_KEYS) {
    if (entry.get(key)) warn([...path, key], 'this command is not run; put what it prints under "headers"');
  }
  return headers;
}
