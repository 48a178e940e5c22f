// This module encrypts and decrypts a backup in the age format, which the `age` program reads and writes too.
import { randomUUID } from 'node:crypto';
import { closeSync, createReadStream, createWriteStream, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Decrypter, Encrypter, Stanza } from 'age-encryption';
import { codeOf, messageOf, OperatorError } from '../../platform/operator-error.js';
import { explainStorageFault } from '../data-folder.js';
import { planDraft, readHeader } from './backup-file.js';

export type Encryption = { readonly passphrase: string } | { readonly recipients: readonly string[] };
export type Decryption = { readonly passphrase: string } | { readonly identities: readonly string[] };

/** Whoever makes a backup for a recipient cannot open it, so its header says what it is. age ignores the line. */
const MARK = 'gatehouse-backup';

/** Checks the keys at once, and returns the function that encrypts a file to them. */
export function prepareEncryption(encryption: Encryption): (source: string, path: string) => Promise<void> {
  const encrypter = new Encrypter();
  try {
    if ('passphrase' in encryption) encrypter.setPassphrase(encryption.passphrase);
    else {
      encrypter.addRecipient({ wrapFileKey: () => [new Stanza([MARK], new Uint8Array())] });
      for (const recipient of encryption.recipients) encrypter.addRecipient(recipient.trim());
    }
  } catch {
    // The value is not repeated, because a common mistake is to give the private key.
    throw new OperatorError(
      'a recipient is not a public age key. Give the whole key that "age-keygen -y FILE" prints, which starts with "age1".',
      2,
    );
  }
  return async (source, path) => {
    const draft = planDraft(path);
    try {
      await pipeline(
        await encrypter.encrypt(readStream(source)),
        createWriteStream(draft.path, { flags: 'wx', mode: 0o600, flush: true }),
      );
      draft.publish();
    } catch (error) {
      draft.discard();
      throw new OperatorError(
        `cannot write ${path} (${messageOf(error)}). Check that its folder exists and has room, and that this user may write to it.`,
      );
    }
  };
}

/** Checks whether an age file is a backup. The header for a passphrase can have no mark, so that file is opened. */
export async function isEncryptedBackup(path: string, encryption: Encryption): Promise<boolean> {
  if (readHeader(path).includes(`\n-> ${MARK}\n`)) return true;
  if (!('passphrase' in encryption)) return false;
  const decrypter = new Decrypter();
  decrypter.addPassphrase(encryption.passphrase);
  try {
    const { value } = await (await decrypter.decrypt(readStream(path))).getReader().read();
    return Buffer.from(value ?? []).indexOf('SQLite format 3') === 0;
  } catch {
    return false;
  }
}

/** Returns the descriptor of a plain copy. The copy has no name, so it goes with this process, however that ends. */
export async function decryptFile(source: string, decryption: Decryption): Promise<number> {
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
  const path = join(tmpdir(), `gatehouse-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  rmSync(path);
  try {
    for await (const chunk of await decrypter.decrypt(readStream(source))) writeFileSync(file, chunk);
    return file;
  } catch (error) {
    closeSync(file);
    if (codeOf(error) === 'ENOSPC') throw explainStorageFault(error, tmpdir());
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
