// This module parses the JSON-RPC messages that a client sends, and refuses any that two parsers could read
// differently.
import { ERROR, META } from './protocol.js';
import { type Members, type RawJSON, readString } from './raw-json.js';
import { Refusal } from './refusal.js';
import { JSONError, scanMessage, splitArray } from './scan-json.js';

export type ClientMessage = ClientRequest | ClientNotification | ClientResponse;

export interface ClientRequest {
  readonly kind: 'request';
  readonly id: RawJSON;
  readonly method: string;
  /** `_meta` is moved from the params to `meta`. */
  readonly params: Members;
  readonly meta: Members;
}

export interface ClientNotification {
  readonly kind: 'notification';
  readonly method: string;
  readonly params: Members;
}

interface ClientResponse {
  readonly kind: 'response';
  readonly envelope: Members;
}

const MAX_BATCH = 64;

/** Reads what a client posted: one message, or a batch as 2025-03-26 allows. Throws a Refusal. */
export function parsePost(text: string, maxDepth: number): ClientMessage | ClientMessage[] {
  try {
    if (text[0] === '{' || !/^\s*\[/.test(text)) return parseMessage(text, maxDepth);
    const items = splitArray(text, { maxDepth, uniqueKeys: false });
    if (items.length === 0 || items.length > MAX_BATCH)
      throw invalid(`a batch holds 1 to ${MAX_BATCH} messages`);
    return items.map((item) => parseMessage(item, maxDepth));
  } catch (error) {
    throw error instanceof JSONError ? explain(error, text) : error;
  }
}

function explain(error: JSONError, text: string): Refusal {
  if (error.kind === 'depth') return invalid(`${error.message} (limits.jsonDepth)`);
  if (error.kind === 'duplicate') return invalid(`${error.message}; send each key once`);
  if (/^\s*(?:null|true|false|-?\d+|"[^"]*")\s*$/.test(text)) return invalid('send a JSON-RPC object');
  return new Refusal(400, ERROR.parse, `The body is not a JSON object: ${error.message}.`);
}

function parseMessage(text: string, maxDepth: number): ClientMessage {
  if (text[0] !== '{' && /^\s*\[/.test(text)) throw invalid('a batch cannot hold another');
  const { envelope, body, meta } = scanMessage(text, { maxDepth, uniqueKeys: true });
  const id = envelope.get('id');
  try {
    refuseCaseVariants(envelope, ENVELOPE_KEYS);
    if (readString(envelope.get('jsonrpc')) !== '2.0') throw invalid('set "jsonrpc" to "2.0"');
    const isResponse = envelope.has('result') || envelope.has('error');
    if (isResponse && !envelope.has('method')) return { kind: 'response', envelope };
    const method = readString(envelope.get('method'));
    if (method === undefined || isResponse)
      throw invalid('give either a string "method", or a result or error');
    if (envelope.has('params') && !body) throw invalid('"params" must be an object');
    const params = body ?? new Map();
    refuseCaseVariants(params, PARAMS_KEYS);
    if (id === undefined) return { kind: 'notification', method, params };
    if (!isID(id)) throw invalid('"id" must be a string or a number');
    return { kind: 'request', id, method, params, meta: takeMeta(params, meta) };
  } catch (error) {
    if (error instanceof Refusal && id !== undefined && isID(id)) error.id = id;
    throw error;
  }
}

function takeMeta(params: Members, meta: Members | undefined): Members {
  if (!params.delete('_meta')) return new Map();
  if (!meta) throw new Refusal(400, ERROR.invalidParams, '"_meta" must be an object.');
  refuseCaseVariants(meta, META_KEYS);
  return meta;
}

/** Whether a value can be a request id or a progress token. */
export function isID(value: RawJSON): boolean {
  const first = value.charAt(0);
  return first === '"' || first === '-' || (first >= '0' && first <= '9');
}

interface KeySet {
  readonly exact: ReadonlySet<string>;
  readonly folded: ReadonlyMap<string, string>;
}

// A key is folded through upper case as well, because some decoders take "ſ" for "s".
const fold = (key: string): string => key.toUpperCase().toLowerCase();

function keySet(keys: readonly string[]): KeySet {
  return { exact: new Set(keys), folded: new Map(keys.map((key) => [fold(key), key])) };
}

const ENVELOPE_KEYS = keySet(['jsonrpc', 'id', 'method', 'params', 'result', 'error']);
const PARAMS_KEYS = keySet([
  'name',
  'arguments',
  '_meta',
  'uri',
  'ref',
  'cursor',
  'task',
  'taskId',
  'requestState',
  'inputResponses',
]);
const META_KEYS = keySet(Object.values(META));

// An upstream that ignores case would read "Name" as the tool to run, after we had checked "name".
function refuseCaseVariants(members: Members, known: KeySet): void {
  for (const key of members.keys()) {
    const meant = known.exact.has(key) ? undefined : known.folded.get(fold(key));
    if (meant !== undefined) throw invalid(`write the key ${JSON.stringify(key)} as "${meant}"`);
  }
}

function invalid(fix: string): Refusal {
  return new Refusal(400, ERROR.invalidRequest, `Invalid request: ${fix}.`);
}
