import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SecretMask } from '../../src/upstreams/secret-mask.js';
import { loadEntry } from '../config/setup-folder.js';
import { createFolder, fixture, ROOT, setupInProcessGateway } from '../harness/gateway.js';
import { readDataFolder } from '../harness/leaks.js';
import { createClient } from '../harness/mcp.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { setupSignIn } from '../upstreams/http/oauth/setup-sign-in.js';
import { KEY } from './setup-secrets.js';

const ODD = 'pä"ss\\w/rd&<0123456789';
const EVERYTHING = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');

async function setup(entry, era = 'modern') {
  const gateway = await setupInProcessGateway({ config: { mcpServers: { s: entry } } });
  return {
    gateway,
    client: createClient(gateway, await gateway.createToken(), { era, capabilities: { elicitation: {} } }),
  };
}

const escapeAll = (text: string) =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

test('a server that hands out its environment gives a marker for its key', async () => {
  const file = join(createFolder(), 'odd.txt');
  writeFileSync(file, ODD);
  const env = {
    API_KEY: KEY,
    ODD: `\${file:${file}}`,
    PGPASSWORD: 'postgres',
    BASE_URL: 'https://a1b2c3d4e5f6g7h8.example',
  };
  const { client } = await setup({ command: process.execPath, args: [EVERYTHING], env });

  const shown = JSON.parse(await client.callText('s_get-env'));

  expect(shown).toMatchObject({ ...env, API_KEY: '[secret:API_KEY]', ODD: '[secret:odd.txt]' });
});

test('a secret is masked under any nesting of JSON, and the text around it is kept', () => {
  const spellings = [
    (text) => JSON.stringify(text),
    (text) => JSON.stringify(text).replaceAll('/', '\\/'),
    (text) => JSON.stringify(text).replace(/[^ -~]|[<>&]/g, escapeAll),
  ];
  const secrets = fc.string({ unit: fc.constantFrom(...'aZ9"\\/\n&<é😀% '), minLength: 16, maxLength: 40 });
  fc.assert(
    fc.property(secrets, fc.array(fc.constantFrom(...spellings), { maxLength: 4 }), (middle, layers) => {
      const value = `x${middle}`;
      const masked = new SecretMask([{ name: 'A', value }]).hide(
        layers.reduce((text, spell) => spell(text), `"\n${value}!`),
      );
      expect(layers.reduce((text) => JSON.parse(text), masked)).toBe('"\n[secret:A]!');
    }),
    { seed: 16, numRuns: 300 },
  );
});

test('a result loses long secrets, an error and the log every one, and nothing else changes', async () => {
  const { gateway, client } = await setup(fixture({}, { env: { API_KEY: ODD, PASSWORD: 'text' } }));
  const raw = async (result: string) => client.call('s_raw', { result });
  const blob = (text) => ({
    type: 'resource',
    resource: { uri: 'x://y', blob: Buffer.from(text).toString('base64') },
  });

  const { result } = await raw(
    `{"content":[{"type":"text","text":"text ${escapeAll(ODD)}"},${JSON.stringify(blob(`KEY=${ODD}`))}],"structuredContent":${JSON.stringify({ [ODD]: `?key=${encodeURIComponent(ODD)}` })}}`,
  );
  const failed = await raw('{"isError":true,"content":[{"type":"text","text":"wrong password text"}]}');
  const untouched = await raw('{"content":[],"structuredContent":{"text": 1.0, "b":"\\u0041"}}');
  await client.call('s_scribble', { stderr: `using ${JSON.stringify(ODD)} and text\n` });

  expect(result.content).toEqual([
    { type: 'text', text: 'text [secret:API_KEY]' },
    blob('KEY=[secret:API_KEY]'),
  ]);
  expect(result.structuredContent).toEqual({ '[secret:API_KEY]': '?key=[secret:API_KEY]' });
  expect(failed.result.content).toEqual([{ type: 'text', text: 'wrong password [secret:PASSWORD]' }]);
  expect(untouched.text).toContain('{"text": 1.0, "b":"\\u0041"}');
  await expect.poll(() => gateway.stderr).toContain('says: using "[secret:API_KEY]" and [secret:PASSWORD]');
});

test('progress, log messages and errors reach a client with markers', async () => {
  const { client } = await setup(
    fixture({ capabilities: { tools: {}, logging: {} } }, { env: { API_KEY: KEY, PASSWORD: 'hunter2' } }),
  );
  const said = `${KEY} hunter2`;
  const stdout = [
    { method: 'notifications/progress', params: { progressToken: 'ID', progress: 1, message: said } },
    { method: 'notifications/message', params: { level: 'error', data: { said } } },
    { id: 'ID', error: { code: 1, message: said, data: [said] } },
  ]
    .map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
    .join('');
  const _meta = { progressToken: 7, 'io.modelcontextprotocol/logLevel': 'debug' };

  const { messages, error } = await client.request('tools/call', {
    name: 's_scribble',
    arguments: { stdout, thenAnswer: false },
    _meta,
  });

  const masked = '[secret:API_KEY] [secret:PASSWORD]';
  expect([messages[0].params.message, messages[1].params.data.said, error.message, error.data]).toEqual([
    masked,
    masked,
    masked,
    [masked],
  ]);
});

test("a remote server's lists, resources, questions and refusals are masked, and its own state is not", async () => {
  const remote = await startRemoteServer({
    era: 'modern',
    resources: [{ uri: 'note://x', name: `of ${KEY}` }],
  });
  const question = {
    method: 'elicitation/create',
    params: { message: `Use ${KEY}?`, requestedSchema: { type: 'object', properties: {} } },
  };
  const answers = {
    'resources/read': { result: { contents: [{ uri: 'note://x', text: KEY }] } },
    'prompts/get': {
      result: { resultType: 'input_required', requestState: KEY, inputRequests: { question } },
    },
    'completion/complete': { error: { code: -32602, message: `bad key ${KEY}` } },
  };
  remote.intercept = ({ id, method }, response) =>
    answers[method] &&
    response
      .writeHead(answers[method].error ? 400 : 200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...answers[method] }));
  const { gateway, client } = await setup({ url: remote.url, headers: { Authorization: `Bearer ${KEY}` } });

  const asked = await client.request('prompts/get', { name: 's_ask' });
  const seen = [
    asked,
    await client.request('prompts/get', {
      name: 's_ask',
      requestState: asked.result.requestState,
      inputResponses: { question: { action: 'accept' } },
    }),
    await client.request('resources/list'),
    await client.request('resources/read', { uri: 'note://x' }),
    await client.request('completion/complete', {
      ref: { type: 'ref/prompt', name: 's_greet' },
      argument: { name: 'who', value: '' },
    }),
  ];

  for (const { text } of seen)
    expect([text.includes('[secret:authorization]'), text.includes(KEY)], text).toEqual([true, false]);
  expect(remote.received('prompts/get').at(-1).params.requestState).toBe(KEY);
  expect(readDataFolder(gateway)).not.toContain(KEY);
});

test('the access token of a sign-in is masked where its server repeats it', async () => {
  const { remote, folder, signIn } = await setupSignIn();
  await signIn();
  remote.backends.ada = await startRemoteServer();
  remote.backends.ada.intercept = ({ id, method }, response) => {
    const error = { code: 1, message: `got ${remote.requests.at(-1).headers.authorization}` };
    const headers = { 'content-type': 'application/json' };
    return (
      method === 'prompts/get' &&
      response.writeHead(200, headers).end(JSON.stringify({ jsonrpc: '2.0', id, error }))
    );
  };
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { notes: { url: remote.url } } },
    env: { GATEHOUSE_DATA_DIR: folder.dataDir },
  });
  const client = createClient(gateway, await gateway.createToken(), { era: 'modern' });

  const { error } = await client.request('prompts/get', { name: 'notes_greet' });

  expect(error.message).toBe('got Bearer [secret:access_token]');
});

test.for([
  [{ env: { DATABASE_URL: 'postgres://me:hunter2@db/x' } }, ['postgres://me:hunter2@db/x', 'hunter2']],
  [{ env: { HEADERS: '{"Authorization":"Bearer open-sesame","V":"1"}' } }, ['open-sesame']],
  [{ env: { SLACK_WEBHOOK: 'https://hooks.example/T/B/x' } }, ['https://hooks.example/T/B/x']],
  [{ args: ['--token', 'open-sesame', '-c', 'API_KEY=other-one run it'] }, ['open-sesame', 'other-one']],
  [
    {
      env: {
        AUTH_URL: 'https://login.example/a1b2c3d4e5f6g7h8',
        MAX_TOKENS: '4096',
        AUTH_METHOD: 'client_credentials',
      },
    },
    [],
  ],
  [
    {
      env: {
        MODEL: 'Qwen/Qwen3-235B-A22B-Instruct',
        TEAM_ID: 'a1b2c3d4e5f6g7h8',
        CREDENTIALS: 'keys/app.json',
      },
    },
    [],
  ],
  [{ args: ['/srv/a1b2c3d4e5f6g7h8', '0123456789abcdef0123'] }, []],
])("a server's own secrets in %j are %j", ([entry, values]) => {
  const { server } = loadEntry({ command: 'x', ...entry });

  expect('ownSecrets' in server && server.ownSecrets.map(({ value }) => value)).toEqual(values);
});
