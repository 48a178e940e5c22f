// This module turns a plan's file rules into bubblewrap's mounts.
import { readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import {
  contains,
  findStats,
  followLinks,
  isLink,
  listAncestors,
  traceLinks,
} from '../../../../platform/real-paths.js';
import type { SandboxPlan } from '../plan.js';
import { openStandIn, type StandIn } from './stand-ins.js';

/** Each kind but `read` and `write` puts something else in the place of the host's file or folder. */
type Mount = { readonly kind: 'read' | 'write' | 'hidden' | 'temp' | 'devices' } | StandIn;

/** The mounts are kept by their real paths. */
type Mounts = Map<string, Mount>;

/** What is mounted here serves only to set the sandbox up, and is then covered by the real /proc. */
export const SCAFFOLD = '/proc';

/** This matches a datagram socket (type 2), or one that is not a connection (state 1), in /proc/net/unix. */
const RECEIVING_SOCKET = / (?:0002 \w\w|\w{4} 01) +(\d+) (\/.*)/g;

export function arrangeMounts(plan: SandboxPlan) {
  const mounts = chooseMounts(plan);
  const ordered = [...mounts].sort(([a], [b]) => a.length - b.length);
  const links = [...plan.read, ...plan.write, ...plan.files, plan.cwd].flatMap(
    (path) => traceLinks(path).links,
  );
  const missingLinks = new Map(
    links.filter(({ path }) => !isShown(mounts, path)).map((link) => [link.path, link]),
  );
  const cwd = followLinks(plan.cwd);
  for (const path of [...mounts.keys(), ...missingLinks.keys(), cwd]) removePlantedLinks(mounts, path);
  const sealed = ordered
    .filter(([path, { kind }]) => kind === 'hidden' && isFolder(path))
    .map(([path]) => path);
  return {
    options: [
      ...ordered.flatMap(([path, mount]) => toOptions(path, mount)),
      ...[...missingLinks.values()].flatMap(({ path, target }) => ['--symlink', target, path]),
      ...(isShown(mounts, cwd) ? [] : ['--dir', cwd]),
      ...['--tmpfs', SCAFFOLD, ...pinAncestors(mounts)],
    ],
    // A write to a folder that is not the host's must fail, and not be lost at the next start.
    lastOptions: [...sealed, ...(mounts.has('/') ? [] : ['/'])].flatMap((path) => ['--remount-ro', path]),
    standIns: [...mounts.values()].filter((mount) => mount.kind === 'stand-in'),
  };
}

function chooseMounts(plan: SandboxPlan): Mounts {
  const mounts: Mounts = new Map();
  if (plan.isStrict) mounts.set('/tmp', { kind: 'temp' }).set('/dev', { kind: 'devices' });
  else mounts.set('/', { kind: 'write' });
  for (const kind of ['read', 'write'] as const)
    for (const path of listExisting(plan[kind])) mounts.set(path, { kind });
  for (const path of listExisting(plan.readOnly))
    if (findMount(mounts, path)?.kind === 'write') mounts.set(path, { kind: 'read' });
  const hidden = listExisting(plan.listHidden()).filter((path) => !findStats(path)?.isCharacterDevice());
  const sockets = plan.isStrict ? listForeignSockets(plan).map(({ path }) => path) : [];
  for (const path of [...hidden, ...sockets]) if (isShown(mounts, path)) mounts.set(path, { kind: 'hidden' });
  mountFiles(mounts, plan, hidden);
  // A file cannot be renamed from one mount to another, so none is made that changes nothing.
  for (const [path, { kind }] of mounts)
    if (path !== '/' && kind !== 'stand-in' && findMount(mounts, dirname(path))?.kind === kind)
      mounts.delete(path);
  return mounts;
}

function mountFiles(mounts: Mounts, plan: SandboxPlan, hidden: readonly string[]): void {
  const namesByFolder = new Map<string, string[]>();
  for (const path of plan.files.map(followLinks)) {
    const [folder, ...names] = isFolder(path) ? [path] : [dirname(path), basename(path)];
    if (names.length === 0 || !hidden.includes(path))
      namesByFolder.set(folder, [...(namesByFolder.get(folder) ?? []), ...names]);
  }
  for (const [folder, names] of namesByFolder) {
    const standIn =
      isShown(mounts, folder) || folder === '/' ? undefined : openStandIn(folder, names, plan.name);
    if (standIn) mounts.set(folder, standIn);
    for (const path of listExisting(names.map((name) => join(folder, name))))
      if (!standIn || isFolder(path)) mounts.set(path, { kind: 'write' });
  }
}

function toOptions(path: string, mount: Mount): string[] {
  switch (mount.kind) {
    case 'read':
      return ['--ro-bind', path, path];
    case 'write':
      return ['--dev-bind', path, path];
    case 'hidden':
      // The mount forbids devices, so this file can be neither read nor written.
      return isFolder(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
    case 'temp':
      return ['--tmpfs', path];
    case 'devices':
      return ['--dev', path];
    case 'stand-in':
      return ['--bind', mount.source, path];
  }
}

/**
 * Keeps a server from renaming a folder that holds a protected file, and putting its own in that place. A folder
 * cannot be renamed while anything is mounted on it, even in a second view that nobody can reach.
 */
function pinAncestors(mounts: Mounts): string[] {
  const pins = [...new Set([...mounts.keys()].flatMap(listAncestors))]
    .filter((folder) => !mounts.has(folder))
    .sort((a, b) => b.length - a.length);
  return [...mounts].flatMap(([root, mount], index) => {
    const own = mount.kind === 'write' ? pins.filter((folder) => findMount(mounts, folder) === mount) : [];
    const view = join(SCAFFOLD, `view-${index}`);
    const options = own.flatMap((folder) => ['--tmpfs', join(view, relative(root, folder))]);
    return own.length > 0 ? ['--dev-bind', root, view, ...options] : [];
  });
}

/** The server writes its stand-ins, and a link in one would lead bubblewrap out when it makes a mount point there. */
function removePlantedLinks(mounts: Mounts, path: string): void {
  for (const [folder, mount] of mounts) {
    if (mount.kind !== 'stand-in' || path === folder || !contains(folder, path)) continue;
    const place = join(mount.source, relative(folder, path));
    for (const step of [place, ...listAncestors(place)].reverse())
      if (contains(mount.source, step) && isLink(step)) rmSync(step);
  }
}

/** Lists the host's sockets that the plan does not grant. A socket takes connections even in a read-only mount. */
export function listForeignSockets({ read, write }: SandboxPlan): { path: string; inode: string }[] {
  const isSocket = (path: string) => findStats(path)?.isSocket();
  const granted = [...read, ...write].filter(isSocket).map(followLinks);
  return [...readFileSync('/proc/net/unix', 'utf8').matchAll(RECEIVING_SOCKET)]
    .flatMap(([, inode = '', path = '']) => (isSocket(path) ? [{ path: followLinks(path), inode }] : []))
    .filter(({ path }) => !granted.includes(path));
}

/** Finds the mount that decides for a path. */
function findMount(mounts: Mounts, path: string): Mount | undefined {
  return [path, ...listAncestors(path)].map((step) => mounts.get(step)).find(Boolean);
}

function isShown(mounts: Mounts, path: string): boolean {
  const kind = findMount(mounts, path)?.kind;
  return kind === 'read' || kind === 'write';
}

function isFolder(path: string): boolean {
  return findStats(path)?.isDirectory() ?? false;
}

function listExisting(paths: readonly string[]): string[] {
  return paths.filter(findStats).map(followLinks);
}
