// The output schemas of atc's tools.

// Clients reject a result that does not fit its schema, and later daemons add fields, kinds and states.
// So every object is open, no string is an enum, and only what a caller cannot do without is required.

const STRING = { type: 'string' };
const BOOLEAN = { type: 'boolean' };
const TIME = { type: 'number', description: 'Milliseconds since 1970.' };
const MESSAGE_STATUS = { type: 'string', description: 'accepted, delivered or answered.' };

export const RECEIPT_SCHEMA = object({ message: STRING, status: MESSAGE_STATUS }, ['message', 'status']);

export const MESSAGE_SCHEMA = object(
  {
    message: STRING,
    session: STRING,
    from: STRING,
    text: STRING,
    status: MESSAGE_STATUS,
    sentAt: TIME,
    deliveredAt: TIME,
    answeredAt: TIME,
    answer: STRING,
    turn: { description: 'The turn that answered it, or null.' },
    answeredWith: { ...array(STRING), description: 'The other messages that share this answer.' },
  },
  ['message', 'session', 'status', 'turn', 'answeredWith'],
);

const EVENT = object(
  {
    cursor: STRING,
    at: TIME,
    session: STRING,
    name: nullable(STRING),
    kind: STRING,
    detail: nullable(STRING),
    message: { type: 'string', description: 'The message id, on a message event.' },
    label: { type: 'string', description: 'The label of a report.' },
  },
  ['cursor', 'at', 'session', 'kind'],
);

export const EVENTS_SCHEMA = object(
  {
    events: array(EVENT),
    cursor: STRING,
    more: { type: 'boolean', description: 'Whether further events follow the cursor already.' },
  },
  ['events', 'cursor', 'more'],
);

const SPAWN_OPTION = object({
  supported: BOOLEAN,
  available: BOOLEAN,
  values: nullable(array(STRING)),
  examples: array(object({ value: STRING, resolvesTo: nullable(STRING) })),
  default: nullable(STRING),
  backendEffect: nullable(STRING),
  note: nullable(STRING),
});

const AGENT = object(
  {
    id: STRING,
    label: STRING,
    kind: STRING,
    installed: BOOLEAN,
    capabilities: object({
      spawn: BOOLEAN,
      readTranscript: BOOLEAN,
      message: BOOLEAN,
      attach: BOOLEAN,
      screen: BOOLEAN,
      input: BOOLEAN,
    }),
    models: nullable({ type: 'object', additionalProperties: STRING }),
    spawnOptions: object({ model: SPAWN_OPTION, effort: SPAWN_OPTION }),
  },
  ['id', 'installed', 'capabilities', 'spawnOptions'],
);

export const AGENTS_SCHEMA = object(
  {
    daemon: object({ hostname: STRING, platform: STRING, arch: STRING, build: STRING }),
    agents: array(AGENT),
    targets: array(object({ id: STRING, provider: STRING, available: BOOLEAN, default: BOOLEAN }, ['id'])),
    spawnDefaults: object({ agent: STRING, target: nullable(STRING) }),
    configRevision: STRING,
    targetErrors: array(object({ scope: STRING, problem: STRING })),
  },
  ['daemon', 'agents'],
);

function object(properties: Readonly<Record<string, object>>, required?: readonly string[]): object {
  return { type: 'object', properties, required };
}

function array(items: object): object {
  return { type: 'array', items };
}

function nullable(schema: object): object {
  return { anyOf: [schema, { type: 'null' }] };
}
