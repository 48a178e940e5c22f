// Works out the places that a path may lead to, since servers disagree on when to resolve `..` and symbolic links.
import { lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { posix } from 'node:path';
import type { FileView } from '../../config/servers/file-view.js';

const MAX_LENGTH = 4096;
/** This counts the names in links too, so it also ends a loop of links. */
const MAX_NAMES = 128;

/** Some servers end a path at a NUL, read `\` as `/`, decode `%2e`, or trim spaces and quotes. */
const AMBIGUOUS = /[\p{Cc}\\]|%(?:2e|2f|5c)|[\s'"]$/iu;

/** These characters have a second Unicode spelling, and some servers open a file under either. */
const HAS_EQUIVALENT = /[^ -~]|[K;`]/;

interface Places {
  /** This is the path with `..` resolved, and no link. */
  readonly written: string;
  /** The server acts on one of these. */
  readonly reached: readonly string[];
}

/**
 * Returns nothing for a path that is relative or ambiguous, or whose links cannot be followed. `known` is a path
 * that this call has found to have no link, so the folders that the two share are not looked at again.
 */
export function findPlaces(path: string, view: FileView, known?: string): Places | undefined {
  if (path[0] !== '/' || path.length > MAX_LENGTH || AMBIGUOUS.test(path)) return undefined;
  const written = posix.resolve(path);
  if (!view.isLocal) return { written, reached: [written] };
  // The system follows a link before the `..` behind it, and many programs drop the two first.
  const spellings = path === written ? [path] : [path, written];
  try {
    return { written, reached: spellings.flatMap((spelling) => followLinks(spelling, view, known)) };
  } catch {
    return undefined;
  }
}

/**
 * Lists where a path ends, which need not exist yet. If its last name is a link, that is listed first, because
 * moving or deleting acts on the link itself. Throws if the way cannot be followed.
 */
function followLinks(path: string, { shares }: FileView, known: string | undefined): string[] {
  let folder = known === undefined ? findPlainParent(path) : findCommonParent(path, known);
  if (!shares(folder || '/')) folder = '';
  const names = path.slice(folder.length).split('/').filter(Boolean).reverse();
  const ends: string[] = [];
  let count = 0;
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    if (++count > MAX_NAMES) throw new Error('the way is too long');
    if (name === '.') continue;
    const next = name === '..' ? folder.slice(0, Math.max(folder.lastIndexOf('/'), 0)) : `${folder}/${name}`;
    if (!shares(next || '/')) throw new Error('the server has other files there');
    const stats = lstatSync(next || '/', { throwIfNoEntry: false });
    if (!stats && hasEquivalent(folder, name)) throw new Error('another file has an equivalent name');
    if (!stats?.isSymbolicLink()) {
      folder = next;
      continue;
    }
    if (names.length === 0 && ends.length === 0) ends.push(next);
    const target = readlinkSync(next);
    // A link under /proc leads elsewhere for the server, and a name that is not UTF-8 would be looked up as another.
    if (next.startsWith('/proc/') || target.includes('\ufffd'))
      throw new Error('the link cannot be followed');
    if (target[0] === '/') folder = '';
    names.push(...target.split('/').filter(Boolean).reverse());
  }
  return [...ends, folder || '/'];
}

/** Most paths are in a folder with no link on the way to it, which one call shows. Any other is walked from the root. */
function findPlainParent(path: string): string {
  const parent = path.slice(0, path.lastIndexOf('/'));
  try {
    return parent && realpathSync.native(parent) === parent && parent !== '/' ? parent : '';
  } catch {
    return '';
  }
}

function findCommonParent(a: string, b: string): string {
  let end = 0;
  for (let at = 0; at < a.length && a[at] === b[at]; at++) if (a[at] === '/') end = at;
  return a.slice(0, end);
}

function hasEquivalent(folder: string, name: string): boolean {
  if (!HAS_EQUIVALENT.test(name) || !lstatSync(folder || '/', { throwIfNoEntry: false })) return false;
  const normal = name.normalize();
  return readdirSync(folder || '/').some((other) => other.normalize() === normal);
}

/** Some file systems ignore letter case, and Unicode's equivalent spellings. */
export function foldPath(path: string): string {
  return path.normalize().toUpperCase().toLowerCase();
}
