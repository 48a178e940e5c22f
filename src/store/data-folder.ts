// This module creates and locks the data folder, and explains its faults to the operator.
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { makeFolder } from '../platform/folders.js';
import { codeOf, messageOf, OperatorError } from '../platform/operator-error.js';
import { type FileLock, isFileLocked, tryLockFile } from './file-lock.js';
import { describeOutage, FILES_MOVED } from './outage.js';

export const DATABASE_FILE = 'gatehouse.db';
export const KEY_FILE = 'secret.key';
/** This holds the home folders of local servers. */
export const SERVERS_FOLDER = 'sandboxes';
/** This holds the clients' files as they were before `setup`, with their keys. */
export const CLIENT_BACKUPS_FOLDER = 'client-backups';
const LOCK_FILE = 'serve.lock';
export const REPLICA_LOCK_FILE = 'replica.lock';
const GATEWAY_ENTRY =
  /^(gatehouse\.db.*|secret\.key.*|format-\d+\.backup.*|unencrypted-\w{6}|replaced-\d{4}-.*|child-\d.*|(serve|replica|[\da-f]{16})\.lock.*|replica\.address|moved-to-postgres|stdio|sandboxes|client-backups|\.sandbox-.*)$/;

const heldByThisProcess = new Set<string>();

/** Checks whether the gateway keeps something of its own under this name in the data folder. */
export function isGatewayEntry(name: string): boolean {
  return GATEWAY_ENTRY.test(name);
}

/** Makes sure that the folder exists, can be written, and is private if it is ours alone. */
export function prepareDataFolder(dataDir: string): void {
  try {
    makeFolder(dataDir, 0o700);
    accessSync(dataDir, constants.W_OK);
  } catch (error) {
    throw explainStorageFault(error, dataDir);
  }
  try {
    if (readdirSync(dataDir).length === 0) chmodSync(dataDir, 0o700);
  } catch {
    // A mounted volume may belong to someone else. Every file that we put in it is private anyway.
  }
}

/** Makes a private file unless it exists. It is linked into place, so that no crash leaves half of it. */
export function createWholeFile(path: string, content: string | Buffer): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, content, { mode: 0o600, flush: true });
  try {
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft);
  }
}

/** Claims the folder for one `serve`, for as long as its process lives. */
export function holdDataFolder(dataDir: string): FileLock {
  prepareDataFolder(dataDir);
  try {
    const lock = tryLockFile(join(dataDir, LOCK_FILE), 500);
    if (lock) {
      heldByThisProcess.add(resolve(dataDir));
      return {
        release() {
          heldByThisProcess.delete(resolve(dataDir));
          lock.release();
        },
      };
    }
  } catch (error) {
    throw explainStorageFault(error, dataDir);
  }
  throw new OperatorError(
    `another "gatehouse serve" is already running on the data folder ${dataDir}. ` +
      'Stop it first, or give this one its own folder with --data-dir.',
  );
}

export function isDataFolderHeld(dataDir: string): boolean {
  return isFileLocked(join(dataDir, LOCK_FILE));
}

/** Checks whether a `serve` on this machine uses the folder, whichever store it has. */
export function isServed(dataDir: string): boolean {
  return isDataFolderHeld(dataDir) || isFileLocked(join(dataDir, REPLICA_LOCK_FILE));
}

export function wasServed(dataDir: string): boolean {
  return existsSync(join(dataDir, LOCK_FILE));
}

export function isDataFolderHeldByAnother(dataDir: string): boolean {
  return !heldByThisProcess.has(resolve(dataDir)) && isDataFolderHeld(dataDir);
}

export function explainStorageFault(error: unknown, path: string): OperatorError {
  if (error instanceof OperatorError) return error;
  const code = codeOf(error) ?? '';
  const cause = messageOf(error);
  if (code === FILES_MOVED) return new OperatorError(`${cause}.`);
  if (describeOutage(error) && !/^(SQLITE_|ENOSPC)/.test(code))
    return new OperatorError(`${cause}. Check the server that GATEHOUSE_DATABASE_URL names, then try again.`);
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(code)) {
    return new OperatorError(
      `${path} is damaged (${cause}). Restore it from a backup, or move it and ${KEY_FILE} away to start afresh.`,
    );
  }
  if (code === 'ENOSPC' || code === 'SQLITE_FULL') {
    return new OperatorError(`the disk that holds ${path} is full. Free some space, then try again.`);
  }
  if (code.startsWith('SQLITE_BUSY')) {
    return new OperatorError(`${path} is locked by another program. Close that program, then try again.`);
  }
  return new OperatorError(
    `cannot write to the data folder at ${path} (${cause}). ` +
      'Make it a folder that this user can write to, or choose another with --data-dir.',
  );
}

const MARK_FILE = 'moved-to-postgres';

export function markMoved(dataDir: string, place: string): void {
  writeFileSync(join(dataDir, MARK_FILE), `${place}\n`, { mode: 0o600, flush: true });
}

/** A revocation in the copy that was left behind would seem to work, and a `serve` on it would undo real ones. */
export function requireUnmoved(dataDir: string): void {
  const path = join(dataDir, MARK_FILE);
  if (!existsSync(path)) return;
  throw new OperatorError(
    `the store in ${dataDir} was moved to ${readFileSync(path, 'utf8').trim()}. Set GATEHOUSE_DATABASE_URL to use it there. ` +
      `To go back to it as it was then, without the revocations made since, delete ${path}.`,
  );
}
