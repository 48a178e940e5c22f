import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { publishThrough } from '../../client/start-service.js';
import {
  ABLE,
  ACCEPT,
  askTool,
  connect,
  converse,
  FORM,
  fullFixture,
  setupFullInProcess,
  textOf,
} from '../../harness/full.js';
import { createFolder, MAIN, ROOT, setupFolder, setupInProcessGateway } from '../../harness/gateway.js';
import { ERAS } from '../../harness/mcp.js';
import { POSTGRES_URL } from '../../harness/postgres.js';
import { setupReplicas } from '../../replicas/call-setup.js';

const FILESYSTEM = join(ROOT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
const PROJECT = { isolation: 'project' };
const ASK_FOR_ROOTS = askTool({ method: 'roots/list' });

/** A client's session in some folders. Its `say` makes a call and returns the text of the result. */
async function openProject(gateway, token, era, ...folders) {
  const client = await connect(gateway, token, era, { ...ABLE, roots: {} });
  const project = {
    folders,
    async say(params) {
      const roots = project.folders.map((folder) => ({ uri: pathToFileURL(folder).href }));
      const answer = ({ method }) => ({ result: method === 'roots/list' ? { roots } : ACCEPT });
      return textOf(await converse(client, 'tools/call', params, answer));
    },
    pid: async () => Number(await project.say({ name: 'full_pid' })),
  };
  return project;
}

test.each(['project', 'grant'])(
  "under %s isolation, the filesystem server has each session's own folder from its first call",
  async (isolation) => {
    const mcpServers = { files: { command: process.execPath, args: [FILESYSTEM], isolation } };
    const gateway = await setupInProcessGateway({ config: { mcpServers } });
    const token = await gateway.createToken();
    const [first, second] = [createFolder(), createFolder()];
    const a = await openProject(gateway, token, 'legacy', first);
    const b = await openProject(gateway, token, 'modern', second);
    const list = { name: 'files_list_allowed_directories' };
    const allowed = (folder) => `Allowed directories:\n${folder}`;

    expect(await a.say(list)).toBe(allowed(first));
    expect(await Promise.all([b.say(list), a.say(list)])).toEqual([allowed(second), allowed(first)]);
    a.folders = [second];
    expect(await a.say(list)).toBe(allowed(second));
  },
);

test.each(ERAS)('a %s server has one process for each grant and set of roots', async (era) => {
  const { gateway, token, connect } = await setupFullInProcess(`stdio ${era}`, { entry: PROJECT });
  const project = await openProject(gateway, token, 'legacy', '/a', '/b');
  const pid = await project.pid();

  expect(await (await openProject(gateway, token, 'modern', '/b', '/a')).pid()).toBe(pid);
  const others = [
    await (await openProject(gateway, token, 'modern', '/a')).pid(),
    await (await openProject(gateway, await gateway.createToken(), 'legacy', '/a', '/b')).pid(),
    Number(await (await connect('legacy')).callText('full_pid')),
  ];
  expect(new Set([pid, ...others].filter(Boolean)).size).toBe(4);
  expect(JSON.parse(await project.say(askTool(FORM, 2)))).toEqual([ACCEPT, ACCEPT]);
});

test('under grant isolation, a process that asks during a call stays with the roots that it got', async () => {
  const { gateway, token } = await setupFullInProcess('stdio legacy', { entry: { isolation: 'grant' } });
  const a = await openProject(gateway, token, 'legacy', '/a');
  const b = await openProject(gateway, token, 'modern', '/b');
  const pid = await a.pid();
  expect(await b.pid()).toBe(pid);

  expect(await a.say(ASK_FOR_ROOTS)).toContain('file:///a');
  expect(await b.say(ASK_FOR_ROOTS)).toContain('file:///b');
  expect([(await a.pid()) === pid, (await b.pid()) === pid]).toEqual([true, false]);
});

test('under grant isolation, a process that asks while several calls are open gets no roots', async () => {
  const { gateway, token, connect } = await setupFullInProcess('stdio legacy', {
    entry: { isolation: 'grant' },
  });
  const other = await connect('legacy', { roots: {} });
  await other.start('tools/call', { name: 'full_hold', _meta: { progressToken: 1 } });
  const project = await openProject(gateway, token, 'legacy', '/a');

  expect(await project.say(ASK_FOR_ROOTS)).toBe('[{"roots":[]}]');
  expect(await project.say(ASK_FOR_ROOTS)).toContain('file:///a');
  // The gateway would wait for an open call when it stops.
  await (await openProject(gateway, token, 'legacy')).say({ name: 'full_release' });
});

test.each(['project', 'grant'])(
  'under %s isolation, no list or update names what only one project has',
  async (isolation) => {
    const { gateway, token, connect } = await setupFullInProcess('stdio legacy', { entry: { isolation } });
    const a = await openProject(gateway, token, 'legacy', '/a');
    await a.say(ASK_FOR_ROOTS);
    const other = await connect('modern', { roots: {} });
    const uri = 'note://shared';
    const stream = await other.listen({ resourceSubscriptions: [uri] });
    await expect.poll(stream.methods).toContain('notifications/subscriptions/acknowledged');
    const listUpdates = () => stream.messages.flatMap(({ params }) => params.uri ?? []);

    for (const family of ['resources', 'prompts', 'tools']) {
      const item = { uri: `${uri}/only-a`, name: 'only-a', inputSchema: { type: 'object' } };
      await a.say({ name: 'full_add', arguments: { family, item } });
      expect((await other.request(`${family}/list`)).text).not.toContain('only-a');
    }
    await a.say({ name: 'full_touch', arguments: { uri, part: '/only-a' } });
    await expect.poll(listUpdates).toEqual([uri]);

    const later = await openProject(gateway, token, 'modern', '/b');
    await later.say({ name: 'full_touch', arguments: { uri } });
    await expect.poll(listUpdates).toEqual([uri, uri]);
  },
);

test('gatehouse connect keeps projects apart too', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
  const { command, args } = fullFixture();
  await publishThrough(gateway, 'full', [MAIN, 'connect', '--isolation', 'project', '--', command, ...args]);
  const token = await gateway.createToken();

  for (const [era, folder] of [
    ['legacy', '/a'],
    ['modern', '/b'],
  ])
    expect(await (await openProject(gateway, token, era, folder)).say(ASK_FOR_ROOTS)).toContain(
      `file://${folder}`,
    );
});

test('import isolates by project the servers that take their folders from roots, and no confined one', async () => {
  const folder = setupFolder({ config: {} });
  const npx = (...folders) => ({
    command: 'npx',
    args: ['-y', '@modelcontextprotocol/server-filesystem', ...folders],
  });
  const mcpServers = {
    open: npx(),
    here: npx('.'),
    confined: npx('/srv/notes'),
    other: { command: 'notes-mcp' },
  };
  writeFileSync(join(folder.dir, '.claude.json'), JSON.stringify({ mcpServers }));

  expect((await folder.run('servers', 'import')).stdout).toMatch(/open.*"isolation": "project"/);
  const config = JSON.parse(readFileSync(join(folder.dir, 'gatehouse.json'), 'utf8'));
  expect(Object.values(config.mcpServers).map(({ isolation }) => isolation)).toEqual([
    'project',
    'project',
    undefined,
    undefined,
  ]);
});

describe.skipIf(!POSTGRES_URL)('among replicas', () => {
  test("a call's round about roots may come back through another replica", async () => {
    const { replicas } = await setupReplicas(2, { mcpServers: { full: fullFixture({}, PROJECT) } });
    const token = await replicas[0].createToken(['*'], 'rooted');
    const clients = await Promise.all(
      replicas.map((replica) => connect(replica, token, 'modern', { roots: {} })),
    );
    let turn = 0;
    const roaming = { request: (method, params) => clients[turn++ % 2].request(method, params) };
    const result = { roots: [{ uri: 'file:///a' }] };

    expect(textOf(await converse(roaming, 'tools/call', ASK_FOR_ROOTS, () => ({ result })))).toContain(
      'file:///a',
    );
  });
});
