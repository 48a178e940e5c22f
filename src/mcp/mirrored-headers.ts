// MCP repeats a request's method, name and marked arguments in HTTP headers. This module writes and checks them.

import type { IncomingHttpHeaders } from 'node:http';
import type { ClientRequest } from './parse-message.js';
import { ERROR } from './protocol.js';
import { isRawObject, isRecord, type RawJSON, readString } from './raw-json.js';
import { Refusal } from './refusal.js';
import { splitObject } from './scan-json.js';
import { TASK_METHODS } from './tasks.js';

/** For each method that has an `Mcp-Name` header, the param that it mirrors. */
export const NAMED_BY: ReadonlyMap<string, string> = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ...TASK_METHODS.modern.map((method) => [method, 'taskId'] as const),
]);

/** A proxy in front may have acted on these headers, so they must say what the body says. */
export function checkStandardHeaders(
  message: ClientRequest,
  headers: IncomingHttpHeaders,
  required: boolean,
): void {
  const method = headers['mcp-method'];
  if (method === undefined ? required : method !== message.method) throw mismatch('Mcp-Method', 'the method');

  const param = NAMED_BY.get(message.method);
  const name = param === undefined ? undefined : readString(message.params.get(param));
  if (name === undefined) return;
  const header = headers['mcp-name'] as string | undefined;
  if (header === undefined ? required : decodeHeaderValue(header) !== name) {
    throw mismatch('Mcp-Name', `params.${param}`);
  }
}

export function mismatch(header: string, source: string): Refusal {
  return new Refusal(400, ERROR.headerMismatch, `The ${header} header must be present and equal ${source}.`);
}

const ENCODED = /^=\?base64\?(.*)\?=$/;

/** Returns undefined for a value whose base64 is malformed. */
function decodeHeaderValue(value: string): string | undefined {
  const encoded = ENCODED.exec(value)?.[1];
  if (encoded === undefined) return value;
  const bytes = Buffer.from(encoded, 'base64');
  return bytes.toString('base64') === encoded ? bytes.toString() : undefined;
}

export function encodeHeaderValue(value: string): string {
  const isPlain = /^(?:[\x21-\x7e](?:[\x20-\x7e]*[\x21-\x7e])?)?$/.test(value) && !ENCODED.test(value);
  return isPlain ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}

/** An argument that a tool's schema marks with `x-mcp-header`. */
export interface MirroredParam {
  /** The name is in lower case. */
  readonly header: string;
  readonly path: readonly string[];
}

/** Every property holds its own path, which in a deep and wide schema would fill the memory. */
const MAX_PATH_LENGTH = 32;

/** Returns undefined if a mark breaks the protocol's rules, for which clients must drop the tool. */
export function findMirroredParams(inputSchema: Record<string, unknown>): MirroredParam[] | undefined {
  const found = new Map<string, MirroredParam>();
  const queue = [{ schema: inputSchema, path: [] as string[] }];
  for (const { schema, path } of queue) {
    const mark = schema['x-mcp-header'];
    if (mark !== undefined) {
      if (typeof mark !== 'string' || !/^[\w!#$%&'*+.^`|~-]+$/.test(mark)) return undefined;
      const header = `mcp-param-${mark}`.toLowerCase();
      const isPrimitive = [schema.type]
        .flat()
        .every((type) => typeof type === 'string' && /^(string|integer|boolean|null)$/.test(type));
      if (!isPrimitive || found.has(header)) return undefined;
      found.set(header, { header, path });
    }
    if (path.length === MAX_PATH_LENGTH) continue;
    for (const [name, held] of Object.entries(isRecord(schema.properties) ? schema.properties : {})) {
      if (isRecord(held)) queue.push({ schema: held, path: [...path, name] });
    }
  }
  return [...found.values()];
}

/** Lists each mirrored argument's header with the text that it must carry, or with undefined if it must be absent. */
export function readMirroredValues(
  mirrored: readonly MirroredParam[],
  args: RawJSON | undefined,
): [string, string | undefined][] {
  const top = mirrored.length > 0 && args !== undefined ? splitObject(args) : undefined;
  return mirrored.map(({ header, path: [first = '', ...rest] }) => {
    let raw = top?.get(first);
    for (const key of rest)
      raw = raw !== undefined && isRawObject(raw) ? splitObject(raw).get(key) : undefined;
    return [header, raw === undefined || /^[n{[]/.test(raw) ? undefined : (readString(raw) ?? raw)];
  });
}

export function checkParamHeaders(
  mirrored: readonly MirroredParam[],
  args: RawJSON | undefined,
  headers: IncomingHttpHeaders,
): void {
  for (const [name, value] of readMirroredValues(mirrored, args)) {
    const header = headers[name] as string | undefined;
    if (header === undefined && value === undefined) continue;
    const given =
      header !== undefined && /^[\t\x20-\x7e]*$/.test(header) ? decodeHeaderValue(header) : undefined;
    if (
      value === undefined ||
      given === undefined ||
      withoutZeroFraction(given) !== withoutZeroFraction(value)
    ) {
      throw mismatch(name, 'its argument');
    }
  }
}

// An integer may be spelled 42 in one place and 42.0 in the other.
function withoutZeroFraction(text: string): string {
  return text.replace(/^(-?\d+)\.0+$/, '$1');
}
