// The atc tools for starting a session.
import { AGENTS_SCHEMA } from './output-schemas.js';
import { type AtcTool, keyInput } from './tool.js';

const TERMINAL_SIZE = { cols: 100, rows: 30 };

export const SPAWN_TOOLS: readonly AtcTool[] = [
  {
    name: 'dirs_list',
    title: 'List recent folders',
    description:
      "List the folders that sessions have been started in, newest first. They are paths on the daemon's host, so use this to find a cwd for session_spawn instead of guessing one.",
    role: 'read',
    inputs: {},
    method: 'dirs.list',
    rendering: { kind: 'list', field: 'dirs' },
  },
  {
    name: 'agents_list',
    title: 'List agents',
    description:
      'List the coding agents that the daemon knows, whether each is installed, and what it can do, such as take messages or give a transcript. A recent daemon also gives the models and efforts that each accepts, and the targets that you may use. Check here before you give session_spawn anything but its defaults.',
    role: 'read',
    feature: 'agents.list',
    inputs: {},
    output: { schema: AGENTS_SCHEMA, feature: 'spawn.options' },
    method: 'agents.list',
    rendering: { kind: 'object' },
  },
  {
    name: 'session_spawn',
    title: 'Start a session',
    description:
      'Start a coding agent in a new session, where it can edit files and run commands. This returns the session as soon as it exists, not when the work is done: keep its id and check on it later. The agent sees nothing of your conversation, so put all that it needs in the prompt.',
    role: 'spawn',
    openWorld: true,
    inputs: {
      cwd: {
        description: "The folder to work in, as an absolute path on the daemon's host. See dirs_list.",
        schema: { type: 'string', minLength: 1 },
        check: { pattern: /^\//, rule: 'be an absolute path' },
        required: true,
      },
      name: {
        description: 'A short name for people to know it by. The default is the last part of cwd.',
        schema: { type: 'string' },
      },
      prompt: {
        description: 'The first task. Without one, the agent starts and waits.',
        schema: { type: 'string' },
        // This and the model end up on the agent's command line, where a leading dash would make them flags.
        check: { pattern: /^(?!-)/, rule: 'not start with "-": begin it with a word' },
      },
      agent: {
        description:
          'Which agent to run: claude (the default), codex, grok, or one that the owner has set up.',
        schema: { type: 'string', minLength: 1 },
      },
      model: {
        description: "The model to run, in place of the agent's default. agents_list has examples.",
        schema: { type: 'string', minLength: 1, maxLength: 200 },
        check: { pattern: /^(?!-)\P{Cc}*$/u, rule: 'not start with "-" or hold control characters' },
        feature: 'spawn.options',
      },
      effort: {
        description:
          'How hard the model thinks: one of the values that agents_list gives for the agent. Claude takes low, medium, high, xhigh and max.',
        schema: { type: 'string', minLength: 1 },
        feature: 'spawn.options',
      },
      target: {
        description: "Where to run it, in place of the daemon's default: the id of a target in agents_list.",
        schema: { type: 'string', minLength: 1 },
        feature: 'spawn.target',
      },
      idempotencyKey: keyInput('session', 'spawn.idempotency'),
      detached: {
        description:
          'If you run inside an atc session yourself, the new one nests under yours. Set this to start it at the top level instead.',
        schema: { type: 'boolean' },
      },
    },
    method: 'session.spawn',
    toParams: ({ detached, ...args }, caller) => ({
      ...args,
      ...TERMINAL_SIZE,
      parent: caller.kind === 'local' && !detached ? caller.parentSession : undefined,
    }),
    rendering: { kind: 'object', field: 'session' },
  },
];
