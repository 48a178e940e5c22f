// This module reads the entry of a REST API that has an OpenAPI document.
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import type {
  CommonServerConfig,
  OpenAPIServerConfig,
  OperationFilter,
  SchemeCredential,
} from '../config.js';
import { ConfigFault, type Warn } from '../faults.js';
import { expandHome } from '../paths.js';
import {
  closedFields,
  fields,
  listOf,
  looseText,
  nonEmptyText,
  table,
  validate,
  wholeNumber,
} from '../schema/values.js';
import { findCredentials } from '../secrets.js';
import { isTable, type KeyPath, type Table } from '../table.js';
import { braceBareVariable, expandVariables, type Variables } from '../variables.js';
import { readHeaders } from './headers.js';

const filter = closedFields({
  tags: listOf(nonEmptyText),
  paths: listOf(nonEmptyText.regex(/^[/*]/, 'must start with "/", as the paths of the document do')),
  operations: listOf(nonEmptyText),
});

const login = closedFields({ username: looseText, password: looseText });

const SHAPE = {
  spec: nonEmptyText,
  baseUrl: nonEmptyText,
  credentials: table,
  include: filter,
  exclude: filter,
  maxAnswerBytes: wholeNumber(256, 64 * 1024 * 1024),
  pollMs: wholeNumber(1000, 86_400_000),
};

export const OPENAPI_KEYS = {
  restricting: ['include', 'exclude'],
  others: ['spec', 'baseUrl', 'credentials', 'maxAnswerBytes', 'pollMs'],
};

type Expand = (value: string, ...keys: KeyPath) => string;
type Service = Omit<OpenAPIServerConfig, Exclude<keyof CommonServerConfig, 'secrets'> | 'startupTimeoutMs'>;

export function readOpenAPIServer(entry: Table, path: KeyPath, variables: Variables, warn: Warn): Service {
  const given = validate(fields(SHAPE), entry, path);
  const substituted: [string, string][] = [];
  const recording: Variables = { ...variables, onSubstitute: (...pair) => substituted.push(pair) };
  const expand: Expand = (value, ...keys) => expandVariables(value, [...path, ...keys], recording);

  if (!given.spec)
    throw new ConfigFault(path, 'has no "spec"; add the file or URL, such as "spec": "./openapi.yaml"');
  const spec = readSpec(expand(given.spec, 'spec').trim(), [...path, 'spec'], variables);
  const baseUrl = given.baseUrl && readBaseURL(expand(given.baseUrl, 'baseUrl').trim(), [...path, 'baseUrl']);
  const headers = readHeaders(entry, path, recording, warn);
  const credentials = new Map(
    [...(given.credentials ?? [])].map(([name, value]) => [name, readCredential(name, value, path, expand)]),
  );

  const include = readFilter(given.include);
  if (given.include && !include)
    throw new ConfigFault([...path, 'include'], 'names nothing; list "tags", "paths" or "operations" in it');

  const specURL = 'url' in spec ? [new URL(spec.url)] : [];
  return {
    kind: 'openapi',
    spec,
    baseUrl,
    headers: Object.fromEntries(headers),
    credentials,
    include,
    exclude: readFilter(given.exclude),
    maxAnswerBytes: given.maxAnswerBytes ?? 100_000,
    pollMs: given.pollMs ?? 300_000,
    secrets: findCredentials(
      [
        ...headers,
        // An address in a variable is no secret, and errors have to name it.
        ...substituted.filter(([, value]) => !/^https?:\/\/[^?]*$/i.test(value)),
        ...specURL.flatMap((url) => [...url.searchParams]),
        ...[...credentials.values()].flatMap(listSpellings).map((value) => ['secret', value] as const),
        // Some APIs take their key as the user, beside a fixed password.
        ...[...credentials.values()].flatMap((each) =>
          typeof each === 'string' ? [] : [['login', each.username] as const],
        ),
      ],
      specURL.map(({ href }) => href),
    ),
  };
}

function readSpec(written: string, at: KeyPath, variables: Variables): OpenAPIServerConfig['spec'] {
  if (/^file:\/\/\//i.test(written) && !/%2f/i.test(written)) return { file: fileURLToPath(written) };
  if (/^[a-z][\w+.-]+:\/\//i.test(written)) return { url: readURL(written, at).href };
  if (written === '' || written.includes('\0')) throw new ConfigFault(at, 'must be a file or a URL');
  return { file: resolve(variables.projectDir, expandHome(written, variables.env)) };
}

function readBaseURL(written: string, at: KeyPath): string {
  const url = readURL(written, at);
  if (url.search) throw new ConfigFault(at, 'must have no query; put a key under "credentials"');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function readURL(written: string, at: KeyPath): URL {
  if (!/^https?:\/\/[^/]/i.test(written) || !URL.canParse(written))
    throw new ConfigFault(at, 'must be a URL that starts with https:// or http://');
  const url = new URL(written);
  if (url.username || url.password)
    throw new ConfigFault(at, 'must hold no user or password; put them under "credentials" or "headers"');
  url.hash = '';
  return url;
}

function readCredential(name: string, value: unknown, path: KeyPath, expand: Expand): SchemeCredential {
  const at = [...path, 'credentials', name];
  const read = (written: string, ...keys: KeyPath) =>
    expand(braceBareVariable(written), 'credentials', name, ...keys);
  if (isTable(value)) {
    const { username, password = '' } = validate(login, value, at);
    if (username === undefined) throw new ConfigFault(at, 'has no "username"; add one');
    const user = read(username, 'username');
    if (user.includes(':')) throw new ConfigFault([...at, 'username'], 'must hold no colon');
    return { username: user, password: read(password, 'password') };
  }
  const shape = z.string('must be a key or token in quotes, or { "username": …, "password": … }');
  const key = validate(nonEmptyText, read(validate(shape, value, at)).trim(), at);
  if (/[^\t\x20-\x7e\xa0-\xff]/.test(key))
    throw new ConfigFault(at, 'holds a line break or a character that a request cannot carry; remove it');
  return key;
}

/** The forms in which a service may echo a credential. */
function listSpellings(credential: SchemeCredential): string[] {
  if (typeof credential === 'string')
    return [credential, encodeURIComponent(credential), credential.replace(/^[A-Za-z]+ +/, '')];
  const { username, password } = credential;
  return [password || username, Buffer.from(`${username}:${password}`).toString('base64')];
}

function readFilter(given: z.infer<typeof filter> | undefined): OperationFilter | undefined {
  const { tags = [], paths = [], operations = [] } = given ?? {};
  return tags.length + paths.length + operations.length > 0 ? { tags, paths, operations } : undefined;
}
