// This module encrypts and decrypts a backup in the age format, which the `age` program reads and writes too.
import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Decrypter, Encrypter } from 'age-encryption';
import { codeOf, messageOf, OperatorError } from '../../platform/operator-error.js';
import { explainStorageFault } from '../data-folder.js';
import { flushToDisk } from './backup-file.js';

export type Encryption = { readonly passphrase: string } | { readonly recipients: readonly string[] };
export type Decryption = { readonly passphrase: string } | { readonly identities: readonly string[] };

/** Checks the keys at once, and returns the function that encrypts a file to them. */
export function prepareEncryption(encryption: Encryption): (source: string, path: string) => Promise<void> {
  const encrypter = new Encrypter();
  try {
    if ('passphrase' in encryption) encrypter.setPassphrase(encryption.passphrase);
    else for (const recipient of encryption.recipients) encrypter.addRecipient(recipient.trim());
  } catch {
    // The value is not repeated, because a common mistake is to give the private key.
    throw new OperatorError(
      'a recipient is not a public age key. Give the whole key that "age-keygen -y FILE" prints, which starts with "age1".',
      2,
    );
  }
  return async (source, path) => {
    const draft = `${path}.${randomUUID().slice(0, 8)}.partial`;
    try {
      await writePrivately(await encrypter.encrypt(readStream(source)), draft);
      renameSync(draft, path);
      flushToDisk(dirname(path), 'folder');
    } catch (error) {
      throw new OperatorError(
        `cannot write ${path} (${messageOf(error)}). Check that its folder exists and has room, and that this user may write to it.`,
      );
    } finally {
      rmSync(draft, { force: true });
    }
  };
}

export async function decryptFile(source: string, path: string, decryption: Decryption): Promise<void> {
  const decrypter = new Decrypter();
  try {
    if ('passphrase' in decryption) decrypter.addPassphrase(decryption.passphrase);
    else for (const identity of decryption.identities) decrypter.addIdentity(identity);
  } catch {
    throw new OperatorError(
      'the identity file has a line that is no private age key. Name the file that "age-keygen" wrote.',
      2,
    );
  }
  try {
    await writePrivately(await decrypter.decrypt(readStream(source)), path);
  } catch (error) {
    if (codeOf(error) === 'ENOSPC') throw explainStorageFault(error, path);
    const key = 'passphrase' in decryption ? 'passphrase' : 'identity';
    throw new OperatorError(
      messageOf(error).startsWith('no identity matched')
        ? `that ${key} does not open ${source}. Nothing was changed. Give the one that it was encrypted for.`
        : `${source} is damaged or was cut short. Nothing was changed. Copy it again, or use another backup.`,
    );
  }
}

function readStream(path: string): ReadableStream<Uint8Array> {
  return Readable.toWeb(createReadStream(path)) as ReadableStream<Uint8Array>;
}

function writePrivately(content: AsyncIterable<Uint8Array>, path: string): Promise<void> {
  return pipeline(content, createWriteStream(path, { flags: 'wx', mode: 0o600, flush: true }));
}
