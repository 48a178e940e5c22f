// This module recognises the entry by which a client reaches this gateway, since serving it would make a loop.
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isLoopbackHost } from '../../platform/loopback.js';
import { ConfigFault } from '../faults.js';
import { URL_KEYS } from '../servers/translation.js';
import type { Table } from '../table.js';
import { expandVariables, type Variables } from '../variables.js';

const OWN_PROGRAM = /(^|[\\/])gatehouse(@[^\\/]*|\.cmd|\.exe|:[\w.-]+)?$/i;

/**
 * Checks whether the entry is a client's way to this gateway: by URL, by a bridge such as mcp-remote that is given the
 * URL, or by `gatehouse stdio`. It looks at the entry as written, which may be switched off or lack a variable.
 */
export function pointsAtGateway(entry: Table, origins: readonly string[], variables: Variables): boolean {
  const read = (keys: readonly string[]) =>
    keys
      .flatMap((key) => entry.get(key))
      .flatMap((value) => (typeof value === 'string' ? [tryExpand(value, variables)] : []));
  const parts = read(['command', 'args']);
  // A whole command line may sit in `command`, or in one argument for a shell.
  const words = parts.flatMap((part) => part.split(/[\s="']+/));
  const folder = resolve(variables.projectDir, ...read(['cwd']));
  const runsGateway = [...parts, ...words].some(
    (word) => OWN_PROGRAM.test(word) || isOwnScript(word, folder),
  );
  return (
    (runsGateway && words.includes('stdio')) ||
    [...read(URL_KEYS), ...words].some((word) => origins.some((origin) => isEndpointOf(word, origin)))
  );
}

function tryExpand(text: string, variables: Variables): string {
  try {
    return expandVariables(text, [], variables);
  } catch (error) {
    if (error instanceof ConfigFault) return text;
    throw error;
  }
}

/** A clone is run as `node <any folder>/dist/main.js`. */
function isOwnScript(word: string, folder: string): boolean {
  if (!/(^|[\\/])dist[\\/]main\.js$/.test(word)) return false;
  try {
    const manifest = join(dirname(resolve(folder, word)), '..', 'package.json');
    return JSON.parse(readFileSync(manifest, 'utf8')).name === 'gatehouse';
  } catch {
    return /gatehouse[\\/]dist[\\/]/.test(word);
  }
}

function isEndpointOf(text: string, origin: string): boolean {
  const url = URL.parse(text);
  const own = URL.parse(origin);
  return (
    url !== null &&
    own !== null &&
    /^\/(mcp(\/[^/]*)?)?$/.test(url.pathname) &&
    findAddress(url) === findAddress(own)
  );
}

function findAddress({ protocol, hostname, port }: URL): string {
  const isThisMachine = isLoopbackHost(hostname) || hostname === '0.0.0.0' || hostname === '[::]';
  return `${protocol}//${isThisMachine ? 'localhost' : hostname}:${port}`;
}
