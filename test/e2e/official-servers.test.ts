// Each official server is put through the same requests twice, directly and through the gateway, from the same state.
// The gateway either runs it, or reaches it through a tunnel from `gatehouse connect`.
//
// What cannot be the same:
// - Tasks. A server cannot start a task in the client, so this client offers none, and the everything server leaves
//   out its two `-async` tools. The tool that requires a task is called without one, and gateway/tasks.test.ts runs it.
// - Roots. A shared child is never offered them, so this client declares none, and `get-roots-list` is left out.
// - The environment. A child inherits only a few variables, so the direct run is given just those. Their order
//   is the launcher's, and is not compared.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { getDefaultEnvironment, StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ProgressNotificationSchema,
  ResultSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { expect, onTestFinished, test } from 'vitest';
import { publishThrough } from '../client/start-service.js';
import { createFolder, MAIN, ROOT, setupGateway } from '../harness/gateway.js';
import { signIn } from '../harness/oauth.js';

/** A tool's or a prompt's own name and its arguments. One marked `fails` must give an error, and no other may. */
type Case = [name: string, args?: object, outcome?: 'fails'];

const EVERYTHING = {
  name: 'everything',
  // Its gzip tool fetches a URL. Every case gives it a data: URI, and this keeps a mistake on loopback.
  launch: () => ({ args: ['stdio'], env: { GZIP_ALLOWED_DOMAINS: '127.0.0.1' } }),
  tools: [
    ['echo', { message: 'Grüße, "世界"\n😀' }],
    ['echo', { message: 7 }, 'fails'],
    ['get-annotated-message', { messageType: 'error', includeImage: true }],
    ['get-env'],
    ['get-resource-links', { count: 4 }],
    ['get-resource-reference', { resourceType: 'Text', resourceId: 2 }],
    ['get-resource-reference', { resourceType: 'Blob', resourceId: 3 }],
    ['get-structured-content', { location: 'Chicago' }],
    ['get-sum', { a: 0.1, b: 0.2 }],
    ['get-tiny-image'],
    ['gzip-file-as-resource', { name: 'linked.gz', data: 'data:text/plain,one' }],
    ['gzip-file-as-resource', { name: 'inline.gz', data: 'data:text/plain,two', outputType: 'resource' }],
    ['toggle-simulated-logging'],
    ['toggle-simulated-logging'],
    ['toggle-subscriber-updates'],
    ['toggle-subscriber-updates'],
    ['trigger-long-running-operation', { duration: 0.2, steps: 4 }],
    ['trigger-sampling-request', { prompt: 'Name a colour.', maxTokens: 5 }],
    ['trigger-elicitation-request'],
    ['trigger-url-elicitation', { url: 'http://127.0.0.1/pay', elicitationId: 'first' }],
    ['trigger-url-elicitation', { url: 'http://127.0.0.1/pay', errorPath: true }, 'fails'],
    ['simulate-research-query', { topic: 'gates' }, 'fails'],
  ] as Case[],
  prompts: [
    ['simple-prompt'],
    ['args-prompt', { city: 'Zürich', state: 'ZH' }],
    ['args-prompt', {}, 'fails'],
    ['completable-prompt', { department: 'Sales', name: 'Eve' }],
    ['resource-prompt', { resourceType: 'Text', resourceId: '1' }],
    ['resource-prompt', { resourceType: 'Blob', resourceId: '2' }],
  ] as Case[],
};

const FILESYSTEM = {
  name: 'filesystem',
  launch: (folder) => ({ args: [folder], env: {} }),
  tools: [
    ['list_allowed_directories'],
    ['create_directory', { path: 'notes/old' }],
    ['write_file', { path: 'notes/a.txt', content: 'one\r\ntwo\nthrée\n' }],
    ['edit_file', { path: 'notes/a.txt', edits: [{ oldText: 'two', newText: '2' }] }],
    ['read_file', { path: 'notes/a.txt' }],
    ['read_text_file', { path: 'notes/a.txt', head: 2 }],
    ['read_text_file', { path: 'missing.txt' }, 'fails'],
    ['read_media_file', { path: 'large.png' }],
    ['read_multiple_files', { paths: ['notes/a.txt', 'missing.txt'] }],
    ['move_file', { source: 'notes/a.txt', destination: 'notes/old/b.txt' }],
    ['list_directory', { path: '.' }],
    ['list_directory_with_sizes', { path: '.', sortBy: 'size' }],
    ['directory_tree', { path: '.' }],
    ['search_files', { path: '.', pattern: '**/*.txt' }],
    ['get_file_info', { path: 'notes/old/b.txt' }],
  ] as Case[],
  prompts: [],
};

const person = (name) => ({ name, entityType: 'person', observations: [`${name} likes tea`] });
const KNOWS = { from: 'Ada', to: 'Björn', relationType: 'knows' };

const MEMORY = {
  name: 'memory',
  launch: (folder) => ({ args: [], env: { MEMORY_FILE_PATH: join(folder, 'graph.jsonl') } }),
  tools: [
    ['create_entities', { entities: ['Ada', 'Björn', 'Chi'].map(person) }],
    ['create_relations', { relations: [KNOWS, { ...KNOWS, to: 'Chi' }] }],
    ['add_observations', { observations: [{ entityName: 'Ada', contents: ['writes programs'] }] }],
    ['add_observations', { observations: [{ entityName: 'Nobody', contents: ['is missing'] }] }, 'fails'],
    ['search_nodes', { query: 'programs' }],
    ['open_nodes', { names: ['Ada', 'Chi'] }],
    ['delete_observations', { deletions: [{ entityName: 'Ada', observations: ['Ada likes tea'] }] }],
    ['delete_relations', { relations: [KNOWS] }],
    ['delete_entities', { entityNames: ['Björn'] }],
    ['read_graph'],
  ] as Case[],
  prompts: [],
};

/** Typed into every argument and template variable: between them they match each of the completers. */
const TYPED = ['', 'E', '3'];

const LOCAL = {
  via: 'the gateway',
  async publish(entry) {
    const gateway = await setupGateway({ config: { mcpServers: { official: entry } } });
    await gateway.settled();
    return gateway;
  },
};

const TUNNELLED = {
  via: 'gatehouse connect',
  async publish({ command, args, env }) {
    const gateway = await setupGateway({ config: { mcpServers: {} } });
    const variables = { ...env, HOME: gateway.env.HOME, GATEHOUSE_PASS_ENV: Object.keys(env).join() };
    await publishThrough(gateway, 'official', [MAIN, 'connect', '--', command, ...args], variables);
    return gateway;
  },
};

test.each([
  ...[EVERYTHING, FILESYSTEM, MEMORY].map((server) => ({ ...server, ...LOCAL })),
  { ...EVERYTHING, ...TUNNELLED },
])('the $name server answers the same through $via as directly', async (server) => {
  const folder = join(createFolder(), 'files');
  const { args, env } = server.launch(folder);
  const script = join(ROOT, `node_modules/@modelcontextprotocol/server-${server.name}/dist/index.js`);
  const entry = { command: process.execPath, args: [script, ...args], env };

  resetFolder(folder);
  const gateway = await server.publish(entry);
  const { access_token } = await signIn(gateway);
  const requestInit = { headers: { authorization: `Bearer ${access_token}` } };
  const remote = new StreamableHTTPClientTransport(new URL(gateway.url), { requestInit });
  const relayed = await survey(remote, server, 'official_');

  resetFolder(folder);
  const unset = Object.fromEntries(Object.keys(getDefaultEnvironment()).map((name) => [name, undefined]));
  const inherited = { ...unset, HOME: gateway.env.HOME, PATH: gateway.env.PATH };
  const local = new StdioClientTransport({ ...entry, env: { ...inherited, ...env }, stderr: 'ignore' });
  const direct = await survey(local, server, '');

  const namesOf = (cases) => new Set(cases.map(([name]) => name));
  expect(namesOf(server.tools)).toEqual(new Set(direct.lists.tools.map((tool) => tool.name)));
  expect(namesOf(server.prompts)).toEqual(new Set(direct.lists.prompts.map((prompt) => prompt.name)));
  for (const { label, answer, mustFail } of direct.exchanges) {
    expect(Boolean(answer.error ?? answer.result.isError), `${label} failed directly`).toBe(mustFail);
  }

  expect(relayed.lists).toStrictEqual(direct.lists);
  expect(normalise(relayed.exchanges)).toStrictEqual(normalise(direct.exchanges));
});

function resetFolder(folder) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  // Large enough to cross many reads of a pipe.
  writeFileSync(join(folder, 'large.png'), Buffer.alloc(500_000, 'pixels'));
}

/** Makes every request that the server has an answer to. What comes back is under the server's own names. */
async function survey(transport, server, prefix) {
  const { client, heard } = await connectClient(transport);
  const exchanges = [];

  // The loose schema keeps the fields that the SDK's own methods would drop.
  const request = (method, params = {}) => client.request({ method, params }, ResultSchema);

  async function record(method, params, label, outcome?) {
    const answer = await request(method, params).then(
      (result) => ({ result }),
      ({ code, message, data }) => ({ error: { code, message, data } }),
    );
    exchanges.push({
      label: `${method} ${label}`,
      mustFail: outcome === 'fails',
      answer,
      heard: heard.splice(0),
    });
    return answer as { result?: Record<string, unknown> };
  }

  async function list(capability, method, key) {
    if (!client.getServerCapabilities()[capability]) return [];
    return (await request(method))[key] as Record<string, string>[];
  }

  async function listNamed(kind) {
    const entries = await list(kind, `${kind}/list`, kind);
    return entries.map((entry) => ({ ...entry, name: entry.name.slice(prefix.length) }));
  }

  async function complete(ref, owner, names) {
    const context = { arguments: { department: 'Sales' } };
    for (const name of names) {
      for (const value of TYPED) {
        await record('completion/complete', { ref, argument: { name, value }, context }, `${owner} ${name}`);
      }
    }
  }

  for (const [name, args = {}, outcome] of server.tools) {
    const params = { name: prefix + name, arguments: args, _meta: { progressToken: name } };
    const { result } = await record('tools/call', params, name, outcome);
    // A link is followed at once, as a client would, also to a resource that the call has only just made.
    for (const { type, uri } of (result?.content ?? []) as Record<string, string>[]) {
      if (type === 'resource_link') await record('resources/read', { uri }, uri);
    }
  }
  for (const [name, args, outcome] of server.prompts) {
    await record('prompts/get', { name: prefix + name, arguments: args }, name, outcome);
  }

  const lists = {
    tools: await listNamed('tools'),
    prompts: await listNamed('prompts'),
    resources: await list('resources', 'resources/list', 'resources'),
    templates: await list('resources', 'resources/templates/list', 'resourceTemplates'),
  };
  for (const { uri } of lists.resources) await record('resources/read', { uri }, uri);
  for (const { uriTemplate } of lists.templates) {
    const variables = /\{(\w+)\}/g;
    await record('resources/read', { uri: uriTemplate.replace(variables, '7') }, uriTemplate);
    const names = [...uriTemplate.matchAll(variables)].map((match) => match[1]);
    await complete({ type: 'ref/resource', uri: uriTemplate }, uriTemplate, names);
  }
  for (const { name, arguments: args = [] } of lists.prompts) {
    const names = args.map((argument) => argument.name);
    await complete({ type: 'ref/prompt', name: prefix + name }, name, names);
  }

  await client.close();
  return { lists, exchanges };
}

/** The official client. `heard` collects the questions and the progress that reach it. */
async function connectClient(transport) {
  const capabilities = { sampling: {}, elicitation: { form: {}, url: {} }, tasks: {} };
  const client = new Client({ name: 'survey', version: '1' }, { capabilities });
  const heard = [];
  client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => {
    heard.push(params);
    return { role: 'assistant', model: 'none', content: { type: 'text', text: 'Teal.' } };
  });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    heard.push(params);
    return { action: 'accept', ...(params.mode !== 'url' && { content: { name: 'Ada', integer: 7 } }) };
  });
  client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => void heard.push(params));
  onTestFinished(() => client.close());
  await client.connect(transport);
  return { client, heard };
}

/** What differs between two direct runs as well: a time of day, a file's dates, and a random id. */
const VARYING = [
  /(?<=created at )\d+:\d\d:\d\d(\s[AP]M)?/g,
  /(?<=^(created|modified|accessed): ).+/gm,
  /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/g,
];

function normalise(exchanges) {
  return JSON.parse(JSON.stringify(exchanges), (key, value) => {
    if (typeof value !== 'string') return value;
    // `get-env` prints the variables in the order that the launcher gave them.
    if (value.includes('"PATH":')) return JSON.parse(value);
    // One kind of blob has the time inside it.
    const text = key === 'blob' ? atob(value) : value;
    return VARYING.reduce((masked, pattern) => masked.replace(pattern, '…'), text);
  });
}
