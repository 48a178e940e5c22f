// This module stores, lists and removes secrets. No operation returns a value.
import { recordEvent } from '../audit/entries.js';
import type { Config } from '../config/config.js';
import { MAX_SECRET_BYTES, SECRET_NAME, SECRET_NAME_RULE } from '../config/secret-references.js';
import { OperatorError } from '../platform/operator-error.js';
import { quote } from '../platform/text.js';
import type { Database } from '../store/store.js';
import { deleteSecret, readStoredSecrets, saveSecret } from '../store/stored-secrets.js';
import type { AdminContext } from './context.js';
import type { Installation } from './installation.js';

type SecretsContext = AdminContext & Pick<Installation, 'config' | 'openKeyring'>;

/** This is also what `gatehouse secrets list --json` prints. */
interface SecretListing {
  readonly id: string;
  readonly name: string;
  readonly state: 'stored' | 'command' | 'missing' | 'unreadable';
  readonly updatedAt: string | null;
  /** These are the places in the config that refer to it. */
  readonly usedBy: readonly string[];
}

export function checkSecretName({ secretCommands, path }: Config, name: string): void {
  // The message leaves the name out, since a slip such as `set NAME=VALUE` puts the value in it.
  if (!SECRET_NAME.test(name))
    throw new OperatorError(
      `that is no name for a secret; ${SECRET_NAME_RULE}. The value is read from stdin.`,
      2,
    );
  if (secretCommands.has(name)) {
    throw new OperatorError(
      `the secret ${name} comes from a command. Change it in your secret manager and run "gatehouse secrets refresh ${name}", or remove "secrets.${name}" from ${path}.`,
      2,
    );
  }
}

/** Stores the values by name, in one transaction. Each replaces an earlier one of its name. */
export async function setSecrets(
  context: SecretsContext,
  values: ReadonlyMap<string, string>,
): Promise<void> {
  for (const [name, value] of values) {
    checkSecretName(context.config, name);
    const problem = findProblem(value);
    if (problem) throw new OperatorError(`the value of ${name} ${problem}. Nothing was stored.`, 2);
  }
  const keyring = await context.openKeyring();
  await context.store.transact(async (change) => {
    for (const [name, value] of values) {
      await saveSecret(change, keyring, { name, value, updatedAt: context.clock.now() });
      await audit(context, change.db, 'set', name);
    }
  });
}

export function removeSecret(context: SecretsContext, name: string): Promise<void> {
  return context.store.transact(async (change) => {
    if (!(await deleteSecret(change, name)))
      throw new OperatorError(`no secret ${quote(name)} is stored; "gatehouse secrets list" shows them.`);
    await audit(context, change.db, 'removed', name);
  });
}

/** Has every running gateway run the secret's command again. */
export async function refreshSecret(context: SecretsContext, name: string): Promise<void> {
  if (!context.config.secretCommands.has(name))
    throw new OperatorError(
      `no command gives the secret ${quote(name)}; change a stored one with "gatehouse secrets set".`,
    );
  await context.store.transact(async ({ db, publish }) => {
    await publish('secret-changed', name);
    await audit(context, db, 'refreshed', name);
  });
}

/** Lists the secrets that are stored, that a command gives, and that the config lacks. */
export async function listSecrets({ store, config, openKeyring }: SecretsContext): Promise<SecretListing[]> {
  const { secretCommands, secretUses } = config;
  const stored = await readStoredSecrets(store.db, openKeyring);
  const names = new Set([...stored.keys(), ...secretCommands.keys(), ...secretUses.keys()]);
  return [...names].sort().map((name) => {
    const secret = stored.get(name);
    const state = !secret ? 'missing' : secret.value === undefined ? 'unreadable' : 'stored';
    return {
      id: name,
      name,
      state: secretCommands.has(name) ? 'command' : state,
      updatedAt: secret ? new Date(secret.updatedAt).toISOString() : null,
      usedBy: secretUses.get(name) ?? [],
    };
  });
}

function findProblem(value: string): string | undefined {
  if (value.trim() === '') return 'is empty; type it at the prompt, or pipe it in';
  if (value.includes('\0')) return 'holds a NUL character; give it as text, such as base64';
  return Buffer.byteLength(value) > MAX_SECRET_BYTES ? 'is over 64 KiB; give only the secret' : undefined;
}

function audit({ clock, actor }: AdminContext, db: Database, verb: string, name: string): Promise<void> {
  const detail = `the secret ${name} was ${verb} from the ${actor.via}`;
  return recordEvent(db, clock.now(), {
    kind: 'config',
    outcome: `secret ${verb}`,
    name,
    detail,
    userId: actor.userID,
  });
}
