// The keyring derives every encryption key from the gateway's one secret, and checks that the secret fits the store.
import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { OperatorError } from '../platform/operator-error.js';
import { createWholeFile, explainStorageFault, KEY_FILE, prepareDataFolder } from './data-folder.js';
import { findSetting, saveSetting } from './settings.js';
import { type Database, dialectOf } from './store.js';

type Purpose =
  | 'acme'
  | 'ask'
  | 'ask-binding'
  | 'better-auth'
  | 'check'
  | 'client-secret'
  | 'notice'
  | 'passkey-ticket'
  | 'pinned-entry'
  | 'refresh-answer'
  | 'replica-message'
  | 'request-state'
  | 'server-identity'
  | 'server-reply'
  | 'session'
  | 'sign-in-code'
  | 'sso'
  | 'sso-refresh-token'
  | 'stored-secret'
  | 'task'
  | 'upstream-credentials'
  | 'upstream-link'
  | 'upstream-sign-in'
  | 'webhook-digest'
  | 'webhook-event'
  | 'webhook-headers'
  | 'webhook-signing-secret'
  | 'webhook-url';

/** Derives a key for each purpose from the one secret, so that no sealed value can pass for another kind. */
export interface Keyring {
  key(purpose: Purpose): Buffer;
  sealer(purpose: Purpose): Sealer;
}

export interface Sealer {
  seal(text: string): string;
  /** Undefined for anything that this sealer did not seal. */
  open(sealed: string): string | undefined;
  sealBytes(bytes: Buffer): Buffer;
  openBytes(sealed: Buffer): Buffer | undefined;
}

interface KeyringOptions {
  readonly db: Database;
  readonly dataDir: string;
  /** GATEHOUSE_SECRET, which replaces the key file. */
  readonly secret: string | undefined;
  /** Goes on with a secret other than the one that the store was written under. */
  readonly acceptNewSecret?: boolean;
}

/** As long as GATEHOUSE_SECRET must be, and without the zeros that a crash can leave in a file. */
const SOUND_KEY = /^[^\0]{32,}$/;

const IF_SECRET_IS_LOST =
  'If it is lost, run "gatehouse serve --new-secret" once: access tokens still work, clients that have a secret register again, and stored webhook events can no longer be read.';

export function openKeyring(options: KeyringOptions): Promise<Keyring> {
  const { db } = options;
  // Of replicas that start together with different secrets, only the first may record its own.
  if (dialectOf(db) === 'sqlite' || db.isTransaction) return checkSecret(options);
  return db.transaction().execute((transaction) => checkSecret({ ...options, db: transaction }));
}

async function checkSecret({ db, dataDir, secret, acceptNewSecret }: KeyringOptions): Promise<Keyring> {
  const path = join(dataDir, KEY_FILE);
  const known = acceptNewSecret ? undefined : await findSetting(db, 'secretCheck');
  const text = secret || readKeyFile(path, known === undefined);
  const keyring = createKeyring(text);
  const digest = keyring.key('check').toString('base64url');
  if (known === undefined) {
    await saveSetting(db, 'secretCheck', { digest, source: secret ? 'environment' : 'file' });
  } else if (text === '' || known.digest !== digest) {
    const isShared = dialectOf(db) === 'postgres';
    const fix = isShared
      ? `Every replica and command needs the same GATEHOUSE_SECRET: ${known.source === 'file' ? `the text in the ${KEY_FILE} of the first one's data folder` : 'the value that the first one had'}`
      : known.source === 'environment'
        ? 'Set GATEHOUSE_SECRET to the value that it had then'
        : secret
          ? `Unset GATEHOUSE_SECRET, or set it to the text in ${path}`
          : `Put the original ${path} back`;
    throw new OperatorError(
      `the ${isShared ? 'database' : 'data folder'} was set up with a different secret. ${fix}. ${IF_SECRET_IS_LOST}`,
    );
  }
  return keyring;
}

/** Empty if there is none. With `create`, a missing or damaged file gives way to a new secret. */
function readKeyFile(path: string, create: boolean): string {
  const read = (): string => readFileSync(path, 'utf8').trim();
  try {
    if (existsSync(path) && !SOUND_KEY.test(read())) {
      if (!create)
        throw new OperatorError(`${path} is empty or damaged. Put the original back. ${IF_SECRET_IS_LOST}`);
      rmSync(path);
    }
    if (!existsSync(path) && create) {
      prepareDataFolder(dirname(path));
      createWholeFile(path, `${randomBytes(32).toString('base64url')}\n`);
    }
    return existsSync(path) ? read() : '';
  } catch (error) {
    throw explainStorageFault(error, path);
  }
}

export function createKeyring(secret: string): Keyring {
  const key = (purpose: Purpose): Buffer => Buffer.from(hkdfSync('sha256', secret, 'gatehouse', purpose, 32));
  return { key, sealer: (purpose) => createSealer(key(purpose)) };
}

const SALT_BYTES = 16;
const TAG_BYTES = 16;

// Clients can ask for any number of seals, so each has a key of its own and GCM's nonce limit never applies.
function createSealer(key: Buffer): Sealer {
  const nonce = Buffer.alloc(12);
  const keyFor = (salt: Buffer): Buffer => createHmac('sha256', key).update(salt).digest();

  function sealBytes(bytes: Buffer): Buffer {
    const salt = randomBytes(SALT_BYTES);
    const cipher = createCipheriv('aes-256-gcm', keyFor(salt), nonce);
    return Buffer.concat([salt, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
  }

  function openBytes(sealed: Buffer): Buffer | undefined {
    if (sealed.length < SALT_BYTES + TAG_BYTES) return undefined;
    const decipher = createDecipheriv('aes-256-gcm', keyFor(sealed.subarray(0, SALT_BYTES)), nonce);
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    try {
      const bytes = decipher.update(sealed.subarray(SALT_BYTES, -TAG_BYTES));
      // In GCM this only checks the tag, so a large body need not be copied to append its output.
      decipher.final();
      return bytes;
    } catch {
      return undefined;
    }
  }

  return {
    sealBytes,
    openBytes,
    seal: (text) => sealBytes(Buffer.from(text)).toString('base64url'),
    open(sealed) {
      const bytes = Buffer.from(sealed, 'base64url');
      // The decoder skips stray characters, which would give one seal many spellings.
      return bytes.toString('base64url') === sealed ? openBytes(bytes)?.toString() : undefined;
    },
  };
}
