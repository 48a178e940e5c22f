// `gatehouse secrets` manages the values that `${secret:NAME}` stands for.
import { withInstallation } from '../../admin/installation.js';
import {
  checkSecretName,
  listSecrets,
  refreshSecret,
  removeSecret,
  setSecrets,
} from '../../admin/secrets.js';
import type { Config } from '../../config/config.js';
import { MIN_LENGTH_IN_RESULTS, MIN_MASKED_LENGTH } from '../../config/secrets.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { readHiddenInput } from '../support/hidden-input.js';
import { formatTime, sayCreated, sayListing } from '../support/print.js';

export async function set(
  config: Config,
  { operands, json }: { operands: readonly string[]; json?: boolean },
  output: Output,
  name: string,
): Promise<void> {
  if (operands.length > 0) {
    throw new OperatorError(
      "a value on the command line stays in your shell's history, so it was not stored. Leave it out and type it at the prompt, or pipe it in.",
      2,
    );
  }
  checkSecretName(config, name);
  const value = await readHiddenInput(`The value of ${name}`);
  await withInstallation(config, output, (installation) =>
    setSecrets(installation, new Map([[name, value]])),
  );
  const uses = config.secretUses.get(name);
  sayCreated(
    output,
    { json },
    { name, usedBy: uses ?? [] },
    uses
      ? `Stored the secret ${name}, which is used by ${uses.join(', ')}.`
      : `Stored the secret ${name}. To use it, write \${secret:${name}} in ${config.path}.`,
  );
  const { length } = value.trim();
  if (length >= MIN_LENGTH_IN_RESULTS) return;
  output.warn(
    `warning: it is shorter than ${MIN_LENGTH_IN_RESULTS} characters, so it is not masked in results, where that could corrupt data. ` +
      (length < MIN_MASKED_LENGTH
        ? 'It is too short to mask in errors and logs too.'
        : 'It is masked in errors and logs.'),
  );
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) =>
    sayListing(output, await listSecrets(installation), {
      json,
      empty: 'There are no secrets. Store one with "gatehouse secrets set NAME".',
      columns: {
        NAME: ({ name }) => name,
        STATE: ({ state }) => state,
        SET: ({ updatedAt }) => (updatedAt ? formatTime(updatedAt) : '-'),
        'USED BY': ({ usedBy }) => usedBy.join(', ') || '-',
      },
    }),
  );
}

export async function remove(config: Config, _options: object, output: Output, name: string): Promise<void> {
  await withInstallation(config, output, (installation) => removeSecret(installation, name));
  output.say(`Removed the secret ${name}.`);
  const uses = config.secretUses.get(name);
  if (uses && !config.secretCommands.has(name))
    output.warn(
      `warning: it is used by ${uses.join(', ')}. A server that needs it is down until you set it again.`,
    );
}

export function refresh(config: Config, _options: object, output: Output, name: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    await refreshSecret(installation, name);
    output.say(
      installation.isRunning
        ? `The gateway runs the command of ${name} again, and restarts the servers that use it if it has changed.`
        : `No gateway is running. "gatehouse serve" runs the command of ${name} when it starts.`,
    );
  });
}
