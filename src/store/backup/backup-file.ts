// This module reads and writes the file format of a backup.
import { createHash } from 'node:crypto';
import { closeSync, fstatSync, fsyncSync, openSync, readSync, writeFileSync } from 'node:fs';
import { OperatorError } from '../../platform/operator-error.js';

/*
 * A backup is a SQLite database, followed by a manifest in JSON, the manifest's length, a SHA-256 of all that, and
 * a mark. SQLite ignores what follows its last page, so `sqlite3` opens the file as it is. Its own checks would
 * miss a changed byte inside a value, which the digest does not.
 */

export interface Manifest {
  /** The release that wrote it. */
  readonly version: string;
  readonly createdAt: string;
  /** How many migrations the database has. */
  readonly format: number;
  /** The public origin, which OAuth tokens are bound to. */
  readonly origin?: string | undefined;
  /** Absent if no key file holds the database's secret. */
  readonly key?: string | undefined;
  /** Whether anything was set up with a secret yet. */
  readonly needsKey: boolean;
  readonly config?: { readonly path: string; readonly base64: string } | undefined;
}

export interface Backup extends Manifest {
  readonly path: string;
  /** The database is the start of the file. */
  readonly databaseBytes: number;
}

const MARK = Buffer.from('\ngatehouse backup 1\n');
const ANY_MARK = /^\ngatehouse backup \w\n$/;
const LENGTH_BYTES = 4;
const DIGEST_BYTES = 32;
const CHUNK_BYTES = 1024 * 1024;

/** Turns a copy of the database into a backup, and flushes it to the disk. */
export function appendManifest(path: string, manifest: Manifest): void {
  withFile(path, 'a+', (file, size) => {
    const json = Buffer.from(JSON.stringify(manifest));
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32BE(json.length);
    const digest = hashStart(file, size).update(json).update(length).digest();
    writeFileSync(file, Buffer.concat([json, length, digest, MARK]));
    fsyncSync(file);
  });
}

/** Checks every byte, a chunk at a time. Errors use `name`, since `path` may be a decrypted copy. */
export function readBackup(path: string, name = path): Backup {
  return withFile(path, 'r', (file, size) => {
    const mark = readMark(file, size);
    if (!ANY_MARK.test(mark.toString())) {
      throw new OperatorError(
        `${name} is not a backup, or was cut short. Nothing was changed. Name a whole file from "gatehouse backup".`,
      );
    }
    if (!mark.equals(MARK)) throw explainNewerBackup(name);
    const digestAt = Math.max(size - MARK.length - DIGEST_BYTES, 0);
    if (
      !hashStart(file, digestAt)
        .digest()
        .equals(readAt(file, digestAt, DIGEST_BYTES))
    ) {
      throw new OperatorError(
        `${name} is damaged: its checksum does not match. Nothing was changed. Copy it again, or use another backup.`,
      );
    }
    const length = readAt(file, digestAt - LENGTH_BYTES, LENGTH_BYTES).readUInt32BE();
    const databaseBytes = digestAt - LENGTH_BYTES - length;
    const manifest: Manifest = JSON.parse(readAt(file, databaseBytes, length).toString());
    return { ...manifest, path, databaseBytes };
  });
}

export function explainNewerBackup(path: string): OperatorError {
  return new OperatorError(
    `${path} was written by a newer release. Nothing was changed. Upgrade Gatehouse, then restore it.`,
  );
}

export function looksLikeBackup(path: string): boolean {
  return withFile(path, 'r', (file, size) => ANY_MARK.test(readMark(file, size).toString()));
}

/** What an age file is encrypted to, according to its header. Any other file gives undefined. */
export function findEncryption(path: string): 'passphrase' | 'recipients' | undefined {
  const header = withFile(path, 'r', (file) => readAt(file, 0, 32).toString());
  if (!header.startsWith('age-encryption.org/v1\n')) return undefined;
  return header.includes('-> scrypt ') ? 'passphrase' : 'recipients';
}

/** For a file's content, or a folder's entries. Windows cannot flush a folder, and needs no such step. */
export function flushToDisk(path: string, kind: 'file' | 'folder'): void {
  if (kind === 'file') withFile(path, 'r+', fsyncSync);
  else if (process.platform !== 'win32') withFile(path, 'r', fsyncSync);
}

function withFile<T>(path: string, flags: string, task: (file: number, size: number) => T): T {
  const file = openSync(path, flags);
  try {
    return task(file, fstatSync(file).size);
  } finally {
    closeSync(file);
  }
}

function readMark(file: number, size: number): Buffer {
  return readAt(file, Math.max(size - MARK.length, 0), MARK.length);
}

function readAt(file: number, position: number, length: number, into = Buffer.alloc(length)): Buffer {
  return into.subarray(0, readSync(file, into, 0, length, position));
}

function hashStart(file: number, length: number) {
  const hash = createHash('sha256');
  const chunk = Buffer.alloc(CHUNK_BYTES);
  for (let at = 0; at < length; at += CHUNK_BYTES)
    hash.update(readAt(file, at, Math.min(CHUNK_BYTES, length - at), chunk));
  return hash;
}
