// Programs save a file by renaming a draft over it, which a mount of that one file forbids. So a server that may
// write a file but not its folder gets a stand-in for the folder, which holds a hard link to the file.
import { hash } from 'node:crypto';
import { linkSync, lstatSync, mkdirSync, renameSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';

export interface StandIn {
  readonly kind: 'stand-in';
  /** The stand-in lies inside the real folder, because a hard link cannot leave its file system. */
  readonly source: string;
  readonly folder: string;
  readonly names: readonly string[];
}

/** An SQLite database is whole only with these files beside it. */
const SUFFIXES = ['', '-wal', '-shm', '-journal'];
const SAVE_MS = 1000;

/** Returns undefined if the folder cannot be written, in which case nothing in it could be replaced anyway. */
export function openStandIn(folder: string, files: readonly string[], server: string): StandIn | undefined {
  const source = join(folder, `.sandbox-${hash('sha256', server).slice(0, 12)}`);
  const names = files.flatMap((name) => SUFFIXES.map((suffix) => name + suffix));
  try {
    mkdirSync(source, { recursive: true, mode: 0o700 });
    const stats = lstatSync(source);
    if (!stats.isDirectory() || stats.uid !== process.getuid?.()) return undefined;
    for (const name of names) {
      const [inner, outer] = findBoth(name, source, folder);
      // The name was taken for a file's, and the server has made a folder of it.
      if (inner?.isDirectory()) {
        if (!outer && files.includes(name)) renameSync(join(source, name), join(folder, name));
        continue;
      }
      // A save may not have been followed yet, because it was a moment ago or the gateway was killed.
      const isSaved = inner && outer && inner.mtimeMs > Math.max(outer.mtimeMs, outer.ctimeMs - SAVE_MS);
      if (isSaved) relink(name, source, folder);
      else relink(name, folder, source);
    }
    return { kind: 'stand-in', source, folder, names };
  } catch {
    return undefined;
  }
}

/** Passes the server's saves and removals on to the real folder, and newer files from there to the server. */
export function keepLinked({ source, folder, names }: StandIn): { close(): void } {
  const onReplaced = (side: string, follow: (name: string) => void) =>
    watch(side, { persistent: false }, (event, name) => {
      try {
        if (event === 'rename' && name && names.includes(name)) follow(name);
      } catch {
        // The file was replaced again meanwhile, and that has an event of its own.
      }
    }).on('error', () => {});
  const watchers = [
    onReplaced(source, (name) => relink(name, source, folder)),
    // Our own links raise these events too, when the server may already have saved again.
    onReplaced(folder, (name) => {
      const [inner, outer] = findBoth(name, source, folder);
      if (inner && outer && outer.mtimeMs > inner.mtimeMs) relink(name, folder, source);
    }),
  ];
  // The last save's event may still be on its way.
  return { close: () => void setImmediate(() => watchers.map((watcher) => watcher.close())) };
}

function relink(name: string, from: string, to: string): void {
  const [original, copy] = findBoth(name, from, to);
  if (original?.ino === copy?.ino) return;
  if (!original) {
    rmSync(join(to, name));
    return;
  }
  const draft = join(to, `.sandbox-${process.pid}.partial`);
  try {
    linkSync(join(from, name), draft);
    // A symbolic link from the server could lead anywhere.
    if (lstatSync(draft).isFile()) renameSync(draft, join(to, name));
  } finally {
    rmSync(draft, { force: true });
  }
}

function findBoth(name: string, ...sides: [string, string]) {
  return sides.map((side) => lstatSync(join(side, name), { throwIfNoEntry: false }));
}
