// The HTTP request that an operation and its arguments make.
import { quote } from '../../../platform/text.js';
import type { Operation, Parameter, SecurityScheme } from '../operation.js';
import { BadArgument, type Checked } from './arguments.js';
import { type Credential, chooseCredentials } from './credentials.js';
import { AMBIENT_NAMES, foldName, guardChosenNames } from './name-guard.js';
import { buildBody, type Payload } from './request-body.js';
import { buildPath } from './request-path.js';
import type { Route } from './routes.js';
import { encode, joinPairs, type Pair, writeInline, writePairs } from './serialization.js';

/** What is the same for every call of one server. */
export interface API {
  /** The base path has no trailing slash, so it is empty at the root. */
  readonly basePath: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly credentials: ReadonlyMap<string, Credential>;
  readonly schemes: readonly SecurityScheme[];
  readonly routes: readonly Route[];
}

export interface APIRequest {
  readonly method: string;
  readonly path: string;
  /** Encoded pairs, without `secretQuery`. */
  readonly query: string;
  readonly secretQuery: readonly Pair[];
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Payload | undefined;
}

/** These frame or route a request, so no document can hand them to a caller. */
const RESERVED_HEADER =
  /^(host|cookie|connection|keep-alive|upgrade|te|trailer|expect|content-length|(accept|transfer)-encoding|proxy-.*|forwarded|x-forwarded-(host|proto|prefix|uri)|x-(original|rewrite)-ur[il]|x-(http-)?method(-override)?)$/;

/** Throws a BadArgument. */
export function buildRequest(api: API, operation: Operation, { args, inputSchema }: Checked): APIRequest {
  const configured = listConfiguredNames(api);
  const isConfigured = (place: Parameter['in'], name: string): boolean =>
    configured.some((each) => each.in === place && foldName(each.name) === foldName(name));
  const fixed = [...new URLSearchParams(operation.fixedQuery).keys()];
  const reserved = [
    ...AMBIENT_NAMES,
    ...fixed,
    ...configured.filter((each) => each.in !== 'header').map(({ name }) => name),
    ...api.schemes.flatMap((scheme) => (scheme.type === 'apiKey' ? scheme.name : [])),
  ];
  const slots = [
    ...operation.parameters.filter((parameter) => parameter.in === 'query' || parameter.in === 'cookie'),
    ...(operation.body?.kind === 'json' ? [] : (operation.body?.fields ?? [])),
  ];
  const guard = (pairs: readonly Pair[], slot: (typeof slots)[number]): void =>
    guardChosenNames(pairs, slot, inputSchema, [
      ...reserved,
      ...slots.filter(({ argument }) => argument !== slot.argument).map(({ name }) => name),
    ]);

  const headers: Record<string, string> = Object.create(null);
  const pairs: Record<'query' | 'cookie', Pair[]> = { query: [], cookie: [] };
  for (const parameter of operation.parameters) {
    const value = args.get(parameter.argument);
    // A document may list its key as a parameter too, even a required one. The config's value is the one sent.
    if (value === undefined || value === 'null' || isConfigured(parameter.in, parameter.name)) continue;
    if (parameter.in === 'header') headers[parameter.name.toLowerCase()] = writeHeader(parameter, value);
    else if (parameter.in === 'cookie' || (parameter.in === 'query' && !fixed.includes(parameter.name))) {
      const written = writePairs(
        { ...parameter, allowReserved: parameter.allowReserved && parameter.in === 'query' },
        value,
      );
      guard(written, parameter);
      pairs[parameter.in] = pairs[parameter.in].concat(written);
    }
  }

  const credentials = chooseCredentials(operation, api.credentials);
  const sentIn = (place: Credential['in']): Credential[] => credentials.filter((each) => each.in === place);
  Object.assign(headers, api.headers);
  for (const { name, value } of sentIn('header')) headers[name] = value;
  const cookies = [
    headers.cookie,
    ...sentIn('cookie').map(({ name, value }) => `${name}=${value}`),
    joinPairs(pairs.cookie, '; '),
  ].filter(Boolean);
  if (cookies.length > 0) headers.cookie = cookies.join('; ');
  headers.accept ??= writeAccept(operation.accept);

  const isCredential = (name: string): boolean => isConfigured('query', name);
  return {
    method: operation.method,
    path: api.basePath + buildPath(operation, args, api.routes),
    query: [operation.fixedQuery?.replace(/[^!-~]+/gu, encode), joinPairs(pairs.query, '&')]
      .filter(Boolean)
      .join('&'),
    secretQuery: sentIn('query').map(({ name, value }) => ({ name, value: encode(value) })),
    headers,
    body: operation.body && buildBody(operation.body, args, { guard, isCredential }),
  };
}

function listConfiguredNames({ headers, credentials }: API): Omit<Credential, 'value'>[] {
  const cookies = headers.cookie?.split(';').map((cookie) => cookie.split('=')[0] ?? '') ?? [];
  return [
    ...credentials.values(),
    ...Object.keys(headers).map((name) => ({ in: 'header' as const, name })),
    ...cookies.map((name) => ({ in: 'cookie' as const, name })),
  ];
}

function writeHeader(parameter: Parameter, value: string): string {
  const field = quote(parameter.argument);
  if (RESERVED_HEADER.test(parameter.name.toLowerCase().replaceAll('_', '-')))
    throw new BadArgument(`${field} is a header that frames or routes the request, so no call may set it`);
  const text = writeInline(parameter, value, (part) => part);
  // JSON can spell any character in ASCII.
  const ascii = /json/i.test(parameter.contentType ?? '')
    ? text.replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    : text;
  if (/[^\t\x20-\x7e]/.test(ascii))
    throw new BadArgument(`${field} is sent as a header, so it must be ASCII with no line break`);
  return ascii;
}

/** Errors often come in a type that the document does not name. */
function writeAccept(types: readonly string[]): string {
  const [first, ...others] = types.filter((type) => /^[ -~]+$/.test(type));
  if (!first) return 'application/json, */*;q=0.8';
  return [first, ...others.map((type) => `${type};q=0.9`), '*/*;q=0.1'].join(', ');
}
