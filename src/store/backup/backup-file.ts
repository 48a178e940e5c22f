// This module reads and writes the file format of a backup.
import { createHash, randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fstatSync,
  fsyncSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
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
  /** This is an open descriptor, since a decrypted copy has no name. */
  readonly file: number;
  /** The database is the start of the file. */
  readonly databaseBytes: number;
}

const MARK = Buffer.from('\ngatehouse backup 1\n');
const ANY_MARK = /^\ngatehouse backup \w\n$/;
const LENGTH_BYTES = 4;
const DIGEST_BYTES = 32;
const CHUNK_BYTES = 1024 * 1024;

/** A backup is written to a draft, and appears under its name only when it is whole. */
export function planDraft(target: string) {
  const path = `${target}.${randomUUID().slice(0, 8)}.partial`;
  return {
    path,
    publish(): void {
      renameSync(path, target);
      flushFolder(dirname(target));
    },
    discard(): void {
      for (const file of [path, `${path}-journal`]) if (existsSync(file)) rmSync(file);
    },
  };
}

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

/** Checks every byte, a chunk at a time. */
export function readBackup(file: number, name: string): Backup {
  const { size } = fstatSync(file);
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
  return { ...manifest, file, databaseBytes };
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
  const header = readHeader(path);
  if (!header.startsWith('age-encryption.org/v1\n')) return undefined;
  return header.includes('-> scrypt ') ? 'passphrase' : 'recipients';
}

export function readHeader(path: string): string {
  return withFile(path, 'r', (file) => readAt(file, 0, 64).toString());
}

/** Windows cannot flush a folder, and needs no such step. */
export function flushFolder(path: string): void {
  if (process.platform !== 'win32') withFile(path, 'r', fsyncSync);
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
