// This module writes an edited config to disk in one step, under a lock.
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsyncSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder } from '../../platform/folders.js';
import { codeOf, OperatorError } from '../../platform/operator-error.js';
import { followLinks } from '../../platform/real-paths.js';
import { decodeText, encodeTextLike } from '../file/text.js';
import { type ConfigDraft, createDraft } from './draft.js';

const LOCK_TRIES = 60;
const LOCK_RETRY_MS = 50;

/** Edits the file's text, and keeps its encoding. */
export function editConfigFile(
  path: string,
  edit: (draft: ConfigDraft) => ConfigDraft | Promise<ConfigDraft>,
): Promise<void> {
  return rewriteConfigFile(path, async (before) => {
    const draft = createDraft(path, decodeText(before));
    const { text } = await edit(draft);
    return text === draft.text ? before : encodeTextLike(text, before);
  });
}

/**
 * Replaces the file in one step, and keeps its mode, owner and the links to it. A missing file is
 * created, private. The new text is written to `<file>.lock`, which also keeps two commands from losing an edit.
 */
export async function rewriteConfigFile(
  path: string,
  rewrite: (before: Buffer) => Buffer | Promise<Buffer>,
): Promise<void> {
  try {
    const file = followLinks(path);
    const lockPath = `${file}.lock`;
    makeFolder(dirname(file));
    const lock = await takeLock(lockPath);
    let isRenamed = false;
    const unlock = () => rmSync(lockPath, { force: true });
    // A command that is interrupted must not leave the next one locked out.
    process.once('exit', unlock);
    try {
      const stats = statSync(file, { throwIfNoEntry: false });
      const before = stats ? readFileSync(file) : Buffer.alloc(0);
      const after = await rewrite(before);
      if (after.equals(before)) return;
      if (stats) {
        // A rename would get round a file that was made read-only.
        accessSync(file, constants.W_OK);
        copyAccess(stats, lock);
      }
      writeFileSync(lock, after);
      fsyncSync(lock);
      isRenamed = replace(file, lockPath);
    } finally {
      closeSync(lock);
      process.off('exit', unlock);
      if (!isRenamed) unlock();
    }
  } catch (error) {
    const code = codeOf(error);
    if (code === undefined) throw error;
    throw new OperatorError(
      `cannot write ${path} (${code}); make the file and its folder writable, or edit it by hand`,
    );
  }
}

async function takeLock(lockPath: string): Promise<number> {
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    try {
      return openSync(lockPath, 'wx', 0o600);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
      await sleep(LOCK_RETRY_MS);
    }
  }
  throw new OperatorError(`another command is editing the config; if none is running, delete ${lockPath}`);
}

function copyAccess({ uid, gid, mode }: Stats, descriptor: number): void {
  try {
    fchownSync(descriptor, uid, gid);
  } catch {
    // Only root can give a file away, and only root's edit would lock the owner out.
  }
  fchmodSync(descriptor, mode);
}

/** Returns false if the file had to be written in place: one that is itself mounted into a container cannot be replaced. */
function replace(file: string, replacement: string): boolean {
  try {
    renameSync(replacement, file);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EBUSY') throw error;
    writeFileSync(file, readFileSync(replacement));
    return false;
  }
}
