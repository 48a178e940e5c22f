// This module declares the keys of the `secrets` section.
import { SECRET_NAME, SECRET_NAME_RULE } from '../secret-references.js';
import { closedFields, listOf, tableOf, text } from './values.js';

const NEEDS_COMMAND =
  'needs a "command" that prints the secret, such as ["op", "read", "op://home/tracker/key"]';

const secret = closedFields({
  command: listOf(text).meta({
    description: 'It lists the program that prints the secret, and its arguments. No shell runs it.',
    isRequired: true,
  }),
}).refine(({ command }) => command?.[0], NEEDS_COMMAND);

export const SECRETS = tableOf(
  text.regex(SECRET_NAME, `is no name for a secret; ${SECRET_NAME_RULE}`),
  secret,
);
