// These functions compare paths, and find where symbolic links lead.
import { lstatSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { dirname, isAbsolute, join, parse, relative, sep } from 'node:path';

export interface Link {
  readonly path: string;
  readonly target: string;
}

/** Linux gives up after this many too. */
const MAX_LINKS = 40;

/** A folder contains itself. */
export function contains(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}

/** This is a quick `contains`, for POSIX paths that are absolute and normalized. */
export function isInside(folder: string, path: string): boolean {
  return path.startsWith(folder) && (folder === '/' || (path[folder.length] ?? '/') === '/');
}

/** Follows the links in an absolute path as far as the path exists, and lists them. */
export function traceLinks(path: string): { real: string; links: Link[] } {
  if (isReal(path)) return { real: path, links: [] };
  const links: Link[] = [];
  let real = '';
  const names: string[] = [];
  function enter(next: string): void {
    const { root } = parse(next);
    real = root || real;
    names.unshift(...next.slice(root.length).split(sep));
  }
  enter(path);
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const step = join(real, name);
    const target = links.length < MAX_LINKS ? readLink(step) : undefined;
    if (target === undefined) real = step;
    else {
      links.push({ path: step, target });
      enter(target);
    }
  }
  return { real, links };
}

export function followLinks(path: string): string {
  return traceLinks(path).real;
}

/** Lists the folders that contain a path, from the nearest to the root. */
export function listAncestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...listAncestors(parent)];
}

/** Returns undefined for a path that is missing or out of reach. */
export function findStats(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  } catch {
    return false;
  }
}

/** Most paths have no link, and one call says so far sooner than a walk does. */
function isReal(path: string): boolean {
  try {
    return realpathSync.native(path) === path;
  } catch {
    return false;
  }
}

function readLink(path: string): string | undefined {
  return isLink(path) ? readlinkSync(path) : undefined;
}
