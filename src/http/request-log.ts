// This module formats the log line of a request, and keeps credentials out of it.
import type { LogFormat } from '../platform/output.js';

/** What a route learned about a request, for its log line. Each is the client's own text. */
export interface Labels {
  rpc?: string | undefined;
  tool?: string | undefined;
  version?: string | undefined;
}

interface RequestLine extends Labels {
  readonly method: string;
  /** The path has no query. */
  readonly path: string;
  readonly status: number;
  readonly ms: number;
}

/** A line never holds a body, a query, a credential or an address. */
export function formatRequestLine(line: RequestLine, format: LogFormat): string {
  const path = sanitize(maskHookID(line.path), 128);
  const rpc = line.rpc && sanitize(line.rpc, 64);
  const tool = line.tool && sanitize(line.tool, 64);
  const version = line.version && sanitize(line.version, 64);
  const { method, status, ms } = line;
  if (format === 'json')
    return JSON.stringify({ method, path, status, ms, rpc, tool, 'mcp-protocol-version': version });
  const labels =
    (rpc ? ` rpc=${rpc}` : '') +
    (tool ? ` tool=${tool}` : '') +
    (version ? ` mcp-protocol-version=${version}` : '');
  return `${method} ${path} ${status} ${ms}ms${labels}`;
}

/** An open dashboard page polls every two seconds. Lines for the empty answers would bury the approval codes. */
export function isEmptyPoll(status: number, url = ''): boolean {
  return status === 304 && url.startsWith('/dashboard/');
}

const AFTER_HOOKS = /(\/hooks\/+)[^/]+/gi;
/** This matches three quarters of a webhook URL's ID or more, however it is spelt. */
const HEX_RUN = /(?:%(?:25)*[0-9a-f]{2}|[0-9a-f]){24,}/gi;

/** A webhook URL's ID is a credential, also in a path that a sender has mistyped and that reaches no inbox. */
function maskHookID(path: string): string {
  if (path.length < 8) return path;
  const masked = path.slice(0, 1024).replace(AFTER_HOOKS, '$1***');
  // The dashboard's paths have long ids of their own.
  return path.startsWith('/dashboard/') ? masked : masked.replace(HEX_RUN, '***');
}

const PLAIN = /^[\x21-\x7e]*$/;
const SPACE_OR_INVISIBLE = /[\s\p{Cc}\p{Cf}\p{Cs}]/gu;

/** Without spaces, no label can pass for a second field, and without line breaks none for a second line. */
function sanitize(text: string, maxLength: number): string {
  if (text.length <= maxLength && PLAIN.test(text) && !text.includes('gth_')) return text;
  const visible = text.slice(0, 1024).replace(SPACE_OR_INVISIBLE, '');
  return visible
    .replace(/gth_[\w-]{16,}/g, 'gth_***')
    .slice(0, maxLength)
    .replace(SPACE_OR_INVISIBLE, '');
}
