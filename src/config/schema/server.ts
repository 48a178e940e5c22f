// This module declares the keys of a server's entry that do not depend on its type.

import { z } from 'zod';
import { printable } from '../../platform/text.js';
import { policy, toolPattern } from './policy.js';
import {
  closedFields,
  listOf,
  milliseconds,
  names,
  nonEmptyText,
  oneOf,
  tableOf,
  text,
  trueOrFalse,
} from './values.js';

export const SERVER_TYPES = ['stdio', 'http', 'sse', 'atc', 'openapi', 'tunnel'] as const;

export type ServerType = (typeof SERVER_TYPES)[number];

/** Checks that a rule could name a server that has this name. */
export function isServerName(name: string): boolean {
  return name.trim() !== '' && name !== '*' && name !== '//' && name === printable(name);
}

const roleName = text
  .regex(/^[\w-]+$/, 'is not a role name; use letters, digits, _ and -')
  .refine((name) => name !== 'all', 'always means everything; give this role another name')
  .meta({ accepts: { type: 'string', pattern: '^(?!all$)[\\w-]+$' } });

const roleLists = z.map(
  z.enum(['tools', 'prompts', 'resources'], 'must be "tools", "prompts" or "resources"'),
  names,
  'must be a list, such as ["list_*"], or an object of such lists',
);

// A bare list is for tools alone, so that a glob written for them never opens a prompt or a resource.
const role = z
  .preprocess((value) => (Array.isArray(value) ? new Map([['tools', value]]) : value), roleLists)
  .meta({ alsoAccepts: names });

const override = closedFields({
  name: text
    .regex(/^[\w-]{1,64}$/, 'is not a tool name; use up to 64 letters, digits, _ and -')
    .describe(
      "It replaces the tool's own name after the prefix. It has up to 64 letters, digits, `_` and `-`. The old exposed name stops working, and no other server gets it. A name that is taken is not used, and `serve` and `doctor` say so.",
    ),
  description: nonEmptyText.describe("It replaces the tool's description."),
});

/** These keys decide how the rest of the entry is read. */
export const SELECTORS = {
  type: text.meta({
    description:
      "It says what kind of server this is: `stdio`, `http`, `sse`, `openapi`, `atc` or `tunnel`. Other programs' words for these work too.",
    defaultText: '`http` with a `url`, `openapi` with a `spec`, and otherwise `stdio`',
    examples: [...SERVER_TYPES],
  }),
  disabled: trueOrFalse.default(false).meta({
    description: 'It keeps the server from starting. The rest of its entry is not checked.',
    restricts: true,
  }),
  importedFrom: names.meta({
    description:
      '`setup` and `servers import` write it, so that they recognise the server after you have edited or renamed it.',
  }),
};

/** Every server has these keys. */
export const COMMON = {
  prefix: text.meta({
    description: 'It exposes the server\'s tools as `<prefix>_<own name>`. With `""` they have no prefix.',
    defaultText: "the server's name",
    reloads: true,
  }),
  timeoutMs: milliseconds.default(300_000).meta({
    description:
      'It sets how long a call may go without progress. After that, the call is cancelled at the server and the client gets a tool error.',
    reloads: true,
  }),
  identity: trueOrFalse.default(false).meta({
    description:
      'It tells an MCP server who is calling, in the `_meta` keys `hub/principal` and `hub/roles`. A tunnel is always told.',
    reloads: true,
  }),
  roles: tableOf(roleName, role).default(new Map()).meta({
    description:
      "It defines roles, which are offered at consent. Each key is a role's name, of letters, digits, `_` and `-`. Its value is a list of globs over tools, or an object with lists for `tools`, `prompts` and `resources`. You can replace the built-in roles `read` (read-only tools and all resources) and `prompts` (all prompts), but not `all`.",
    restricts: true,
    reloads: true,
  }),
  hide: names.default([]).meta({
    description: 'A tool, prompt or resource that matches one of these globs is neither listed nor usable.',
    restricts: true,
    reloads: true,
  }),
  only: names.meta({
    description: 'Every tool that matches none of these globs is hidden. `hide` still applies.',
    defaultText: 'every tool',
    restricts: true,
    reloads: true,
  }),
  ask: listOf(toolPattern)
    .default([])
    .meta({
      description:
        'A call or prompt that matches one of these globs is held until it is approved. `@writes` stands for every prompt and every tool that is not marked read-only. Any other word after `@` is a fault.',
      examples: [['@writes']],
      restricts: true,
      reloads: true,
    }),
  policy: policy.default([]).meta({
    description:
      'It lists [rules](policy.md) that allow, hold or deny a call by its arguments. The first rule that matches decides, and `ask` applies if none does.',
    restricts: true,
    reloads: true,
  }),
  pin: oneOf('keep', 'warn', 'hold', 'off').default('keep').meta({
    description:
      'It says what happens to a new or changed tool until you accept its definition. With `keep`, a changed tool is served without its new wording, and a new one waits. `warn` serves both, `hold` withholds both, and `off` checks nothing.',
    restricts: true,
    reloads: true,
  }),
  overrides: tableOf(nonEmptyText, override).default(new Map()).meta({
    description:
      "It gives tools another name or description. Each key is a tool's own name, which rules, globs, pins and the audit trail go on using.",
    reloads: true,
  }),
};

/** These keys say when a stdio or remote server is started and stopped. */
export const LIFE_CYCLE = {
  startupTimeoutMs: milliseconds
    .default(120_000)
    .describe(
      'It sets how long the server may take to start. A REST API has this key too: fetching its document may take this long, and so may converting it.',
    ),
  isolation: oneOf('shared', 'grant', 'project').default('shared').meta({
    description:
      'With `grant`, each grant has a process or a session of its own. With `project`, it has one for each set of roots that its clients have. `limits.childrenPerServer` limits both. `"account": "user"` implies `grant`.',
    restricts: true,
  }),
  idleStopMs: milliseconds.meta({
    description:
      'It stops the server after this long without a call. Its lists stay, and the next call starts it again.',
    defaultText: 'never',
  }),
};
