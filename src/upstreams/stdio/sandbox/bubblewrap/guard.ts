// Linux drops a mount when its file is replaced from outside, as by an editor's save, and a file that is created
// later never had one. The guard notices a protected file that a running sandbox can reach, and covers it again.
import { type ChildProcess, execFile } from 'node:child_process';
import {
  accessSync,
  closeSync,
  constants,
  type FSWatcher,
  openSync,
  readdirSync,
  readlinkSync,
  watch,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import { findStats, followLinks } from '../../../../platform/real-paths.js';
import { signalGroup } from '../../orphans.js';
import type { SandboxPlan } from '../plan.js';
import { listForeignSockets } from './mounts.js';

const POLL_MS = 250;
/** Change events are lost on a network disk, and when a folder on the way is replaced. */
const POLLS_PER_CHECK = 20;
const POLLS_PER_SOCKET_CHECK = 4;

/** It must be called while bubblewrap is still setting up, and so is in the user namespace that owns the mounts. */
export function keepGuarded(init: number, plan: SandboxPlan, bubblewrap: ChildProcess): { close(): void } {
  const root = `/proc/${init}/root`;
  const owner = process.getuid?.() === 0 ? undefined : openSync(`/proc/${init}/ns/user`, 'r');
  const watchers = new Map<string, FSWatcher | undefined>();
  let names = new Set<string>();
  let hiddenCount = 0;
  let polls = 0;
  let isCovering = false;
  let isClosed = false;

  /** Returns the arguments of `mount` for each file that needs one. */
  function findExposed(): string[][] {
    const hidden = plan.listHidden().map(followLinks);
    hiddenCount = hidden.length;
    const readOnly = plan.readOnly.map(followLinks);
    watchFolders([...plan.listHidden(), ...hidden, ...readOnly]);
    // Until bubblewrap has set up, this is our own /proc or none.
    if ([undefined, findStats('/proc')?.dev].includes(findStats(`${root}/proc`)?.dev)) return [];
    const cover = (path: string) =>
      findStats(path)?.isDirectory() ? ['-t', 'tmpfs', 'tmpfs'] : ['--bind', '/dev/null'];
    return [
      ...[...hidden, ...listSockets()].filter(isReachable).map((path) => [...cover(path), path]),
      ...readOnly
        .filter((path) => isReachable(path) && isWritable(root + path))
        .map((path) => ['--bind', path, path]),
    ];
  }

  function listSockets(): string[] {
    const reachable = plan.isStrict ? listForeignSockets(plan).filter(({ path }) => isReachable(path)) : [];
    // With the host's network, the server's own sockets are listed among the host's.
    const own = plan.hasNetwork && reachable.length > 0 ? listOpenFiles(`${root}/proc`) : [];
    return [
      ...new Set(reachable.filter(({ inode }) => !own.includes(`socket:[${inode}]`)).map(({ path }) => path)),
    ];
  }

  function isReachable(path: string): boolean {
    const [outer, inner] = [findStats(path), findStats(root + path)];
    return (
      outer !== undefined && !outer.isCharacterDevice() && outer.ino === inner?.ino && outer.dev === inner.dev
    );
  }

  function watchFolders(paths: readonly string[]): void {
    names = new Set(paths.map((path) => basename(path)));
    for (const folder of paths.map(dirname)) {
      if (watchers.get(folder) || !findStats(folder)) continue;
      watchers.set(
        folder,
        tryWatch(folder, (name) => names.has(name) && check()),
      );
    }
  }

  function check(): void {
    const exposed = isCovering || isClosed ? [] : findExposed();
    if (exposed.length === 0) return;
    isCovering = true;
    // The server stands still meanwhile, so that no call reads the file.
    signalGroup(init, 'SIGSTOP');
    Promise.all(exposed.map(mountInside)).then(
      () => {
        isCovering = false;
        check();
        if (!isCovering && !isClosed) signalGroup(init, 'SIGCONT');
      },
      // Its next start covers everything.
      () => bubblewrap.kill('SIGKILL'),
    );
  }

  function mountInside(args: readonly string[]): Promise<unknown> {
    const user =
      owner === undefined ? [] : [`--user=/proc/${process.pid}/fd/${owner}`, '--preserve-credentials'];
    const mount = ['/bin/mount', '-n', '-i', '-o', 'ro,nodev,nosuid', ...args];
    return promisify(execFile)('nsenter', [...user, `--mount=/proc/${init}/ns/mnt`, ...mount], {
      env: {},
      timeout: 10_000,
    });
  }

  const timer = setInterval(() => {
    const lacksWatcher = [...watchers.values()].includes(undefined);
    if (++polls % POLLS_PER_CHECK === 0 || lacksWatcher || plan.listHidden().length !== hiddenCount) check();
    else if (polls % POLLS_PER_SOCKET_CHECK === 0 && listSockets().length > 0) check();
  }, POLL_MS).unref();
  check();
  // A file may have been replaced while bubblewrap was setting up. No call is sent before the server has answered.
  bubblewrap.stdout?.once('data', check);
  return {
    close() {
      isClosed = true;
      clearInterval(timer);
      for (const watcher of watchers.values()) watcher?.close();
      if (owner !== undefined) closeSync(owner);
    },
  };
}

/** Returns undefined for a folder that cannot be watched, which is left to the poll. */
function tryWatch(folder: string, onReplaced: (name: string) => unknown): FSWatcher | undefined {
  try {
    const watcher = watch(
      folder,
      { persistent: false },
      (event, name) => event === 'rename' && name && onReplaced(name),
    );
    return watcher.on('error', () => {});
  } catch {
    return undefined;
  }
}

/** Lists what the processes of a /proc have open. */
function listOpenFiles(proc: string): string[] {
  const pids = unlessGone(() => readdirSync(proc)).filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) =>
    unlessGone(() => readdirSync(`${proc}/${pid}/fd`)).flatMap((descriptor) =>
      unlessGone(() => [readlinkSync(`${proc}/${pid}/fd/${descriptor}`)]),
    ),
  );
}

function unlessGone(list: () => string[]): string[] {
  try {
    return list();
  } catch {
    return [];
  }
}

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
