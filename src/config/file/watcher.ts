// The watcher notices when the config, or a file that it names, is saved.

import { hash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import type { Clock } from '../../platform/clock.js';
import { codeOf } from '../../platform/operator-error.js';
import type { Config } from '../config.js';

export const POLL_MS = 200;
export const STABLE_MS = 5000;

/**
 * Calls `onSave` once after each change to the content of the config or of an env file that it names.
 * `load` throws an OperatorError for a save that is faulty, gone or blank. Calls `onStable` once the files have
 * then gone unwritten for `STABLE_MS`.
 *
 * It polls, because change events are lost on a replaced file, a link that is pointed elsewhere, a bind mount
 * and a network disk.
 */
export function watchConfig(
  config: Config,
  clock: Clock,
  onSave: (load: () => Config) => void,
  onStable: () => void,
): { stop(): void } {
  let fingerprints = config.files;
  let lastStamp: string | undefined;
  let examinedStamp: string | undefined;
  let writtenAt = 0;
  let isUnstable = false;

  function load(): Config {
    const next = config.reload();
    fingerprints = next.files;
    examinedStamp = undefined;
    return next;
  }

  return clock.every(POLL_MS, () => {
    const paths = [...fingerprints.keys()];
    const stamp = paths.map(stampFile).join();
    // A save may take several writes, so the files must be the same from one look to the next.
    if (stamp !== lastStamp) {
      lastStamp = stamp;
      writtenAt = clock.monotonic();
    } else if (stamp !== examinedStamp) {
      examinedStamp = stamp;
      const before = fingerprints;
      fingerprints = new Map(paths.map((path) => [path, fingerprintFile(path)]));
      if (paths.every((path) => fingerprints.get(path) === before.get(path))) return;
      isUnstable = true;
      onSave(load);
    } else if (isUnstable && clock.monotonic() - writtenAt >= STABLE_MS) {
      isUnstable = false;
      onStable();
    }
  });
}

/** A stamp is far cheaper than reading the file, and differs after any write. */
export function stampFile(path: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return `${ino}:${size}:${mtimeMs}:${ctimeMs}`;
  } catch {
    return 'gone';
  }
}

/** A fingerprint changes when the file's content does, or when it becomes readable or unreadable. */
export function fingerprintFile(path: string): string {
  try {
    // Reading a pipe would take its content away, or wait for ever.
    if (!statSync(path).isFile()) return 'not a file';
    return hash('sha256', readFileSync(path));
  } catch (error) {
    return codeOf(error) ?? 'unreadable';
  }
}
