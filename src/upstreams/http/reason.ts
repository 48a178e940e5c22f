// This module reads why a server refused a request, from its answer's body and its WWW-Authenticate header.
import { isRecord, tryParseObject } from '../../mcp/raw-json.js';

/** JSON-RPC, OAuth, RFC 9457 and common frameworks put their sentence under one of these. */
const REASON_KEYS = ['error_description', 'message', 'detail', 'error', 'title'];

/** Returns the message of a JSON error, the title of a page, or else the text itself. */
export function readReason(body: string): string {
  if (/^\s*</.test(body)) return /<title>([^<]*)/i.exec(body)?.[1] ?? '';
  const json = tryParseObject(body);
  if (!json) return body;
  const fields = isRecord(json.error) ? json.error : json;
  return REASON_KEYS.map((key) => fields[key]).find((value) => typeof value === 'string') ?? body;
}

/** Returns one parameter of a WWW-Authenticate header. */
export function readChallengeParam(challenge: string, name: string): string | undefined {
  for (const [, key, quoted, bare] of challenge.matchAll(/\b(\w+) ?= ?(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))/g))
    if (key?.toLowerCase() === name) return quoted ?? bare;
  return undefined;
}
