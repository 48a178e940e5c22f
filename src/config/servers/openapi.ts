// This module reads the entry of a REST API that has an OpenAPI document.
import { fileURLToPath } from 'node:url';
import type {
  CommonServerConfig,
  OpenAPIServerConfig,
  OperationFilter,
  SchemeCredential,
} from '../config.js';
import { ConfigFault, type Warn } from '../faults.js';
import { credentialKey, credentialLogin, OPENAPI } from '../schema/server-types.js';
import { nonEmptyText, parseHTTPURL, validate } from '../schema/values.js';
import { findCredentials, findEmbeddedKeys, longestFirst, type ServerSecrets } from '../secrets.js';
import { isTable, type KeyPath } from '../table.js';
import {
  braceBareVariable,
  expandVariables,
  recordSubstitutions,
  resolveInProject,
  type Variables,
} from '../variables.js';
import { NOT_IN_A_HEADER, readHeaders } from './headers.js';
import { readAPIOAuth } from './oauth.js';
import { readKeys, type TranslatedEntry } from './translation.js';

export function readOpenAPIServer(
  entry: TranslatedEntry,
  variables: Variables,
  warn: Warn,
): Omit<OpenAPIServerConfig, Exclude<keyof CommonServerConfig, keyof ServerSecrets> | 'startupTimeoutMs'> {
  const { path, pathOf } = entry;
  const given = readKeys(OPENAPI, entry);
  const { recording, substituted, referenced } = recordSubstitutions(variables);

  if (!given.spec)
    throw new ConfigFault(path, 'has no "spec"; add the file or URL, such as "spec": "./openapi.yaml"');
  const spec = readSpec(given.spec, pathOf('spec'), recording);
  const baseUrl = given.baseUrl && readBaseURL(given.baseUrl, pathOf('baseUrl'), recording);
  const headers = readHeaders(given.headers, entry, recording, warn);
  const oauth = readAPIOAuth(given.oauth, pathOf('oauth'), recording);
  if (oauth && headers.has('authorization'))
    throw new ConfigFault(path, 'has both "oauth" and an Authorization header; remove one');
  const credentials = new Map(
    [...given.credentials].map(([name, value]) => [
      name,
      readCredential(value, [...path, 'credentials', name], recording),
    ]),
  );

  const include = readFilter(given.include);
  if (given.include && !include)
    throw new ConfigFault(pathOf('include'), 'names nothing; list "tags", "paths" or "operations" in it');

  const specURL = 'url' in spec ? [new URL(spec.url)] : [];
  const ownSecrets = findCredentials(
    [
      ...substituted,
      ...headers,
      ...specURL.flatMap((url) => [...url.searchParams]),
      // Some APIs take their key as the user, beside a fixed password.
      ...[...credentials.values()].flatMap((each) =>
        typeof each === 'string' ? [] : [['login', each.username] as const],
      ),
    ],
    [
      ...referenced,
      { name: 'clientSecret', value: oauth ? (oauth.clientSecret ?? '') : '' },
      ...specURL.flatMap(({ href }) => findEmbeddedKeys('spec', href)),
      ...[...credentials].flatMap(([name, each]) => listSpellings(each).map((value) => ({ name, value }))),
    ],
  );
  return {
    kind: 'openapi',
    ...given,
    spec,
    baseUrl,
    headers: Object.fromEntries(headers),
    credentials,
    oauth,
    include,
    exclude: readFilter(given.exclude),
    ownSecrets,
    secrets: longestFirst(ownSecrets.map(({ value }) => value)),
  };
}

function readSpec(template: string, path: KeyPath, variables: Variables): OpenAPIServerConfig['spec'] {
  const written = expandVariables(template, path, variables).trim();
  if (/^file:\/\/\//i.test(written) && !/%2f/i.test(written)) return { file: fileURLToPath(written) };
  if (/^[a-z][\w+.-]+:\/\//i.test(written)) return { url: readURL(written, path).href };
  if (written === '' || written.includes('\0')) throw new ConfigFault(path, 'must be a file or a URL');
  return { file: resolveInProject(written, variables) };
}

function readBaseURL(template: string, path: KeyPath, variables: Variables): string {
  const url = readURL(expandVariables(template, path, variables).trim(), path);
  if (url.search) throw new ConfigFault(path, 'must have no query; put a key under "credentials"');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function readURL(written: string, path: KeyPath): URL {
  const url = parseHTTPURL(written, path);
  if (url.username || url.password)
    throw new ConfigFault(path, 'must hold no user or password; put them under "credentials" or "headers"');
  url.hash = '';
  return url;
}

function readCredential(value: unknown, path: KeyPath, variables: Variables): SchemeCredential {
  const expand = (written: string, ...keys: KeyPath) =>
    expandVariables(braceBareVariable(written), [...path, ...keys], variables);
  if (isTable(value)) {
    const { username, password = '' } = validate(credentialLogin, value, path);
    if (username === undefined) throw new ConfigFault(path, 'has no "username"; add one');
    const user = expand(username, 'username');
    if (user.includes(':')) throw new ConfigFault([...path, 'username'], 'must hold no colon');
    return { username: user, password: expand(password, 'password') };
  }
  const key = validate(nonEmptyText, expand(validate(credentialKey, value, path)).trim(), path);
  if (NOT_IN_A_HEADER.test(key))
    throw new ConfigFault(path, 'holds a line break or a character that a request cannot carry; remove it');
  return key;
}

/** Lists the forms in which a service may echo a credential. */
function listSpellings(credential: SchemeCredential): string[] {
  if (typeof credential === 'string')
    return [credential, encodeURIComponent(credential), credential.replace(/^[A-Za-z]+ +/, '')];
  const { username, password } = credential;
  return [password || username, Buffer.from(`${username}:${password}`).toString('base64')];
}

/** A filter that has no glob counts as unset. */
function readFilter(given: Partial<OperationFilter> = {}): OperationFilter | undefined {
  const { tags = [], paths = [], operations = [] } = given;
  return tags.length + paths.length + operations.length > 0 ? { tags, paths, operations } : undefined;
}
