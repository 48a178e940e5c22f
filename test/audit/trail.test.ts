import { expect, test } from 'vitest';
import { fixture, setupClockedGateway, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { readDataFolder } from '../harness/leaks.js';
import { createClient } from '../harness/mcp.js';
import { failInserts } from '../harness/store.js';

async function readTrail(gateway, ...flags) {
  const { stdout } = await gateway.run('audit', '--json', ...flags);
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

test('the audit command reports every call, refusal, grant and revocation', async () => {
  const gateway = await setupGateway();
  const client = createClient(gateway, await gateway.createToken(['fx/echo', 'fx/fail', 'fx/crash'], 'ci'), {
    era: 'modern',
  });
  await client.call('fx_echo', { text: 'private' });
  for (const name of ['fx_fail', 'fx_write', '=cmd|" /C calc"!A0', 'fx_crash']) await client.call(name);
  await client.call('fx_echo', {}, { headers: { 'mcp-name': 'other' } });
  await client.listTools();
  await expect.poll(async () => (await gateway.list('grants'))[0].lastUsedAt).toEqual(expect.any(String));
  await gateway.run('tokens', 'revoke', 'ci');

  const trail = (await readTrail(gateway)).filter(({ kind }) => kind !== 'pin');
  expect(trail.map(({ kind, outcome, server, name }) => [kind, outcome, server, name])).toStrictEqual([
    ['grant', 'created', null, null],
    ['call', 'ok', 'fx', 'echo'],
    ['call', 'error', 'fx', 'fail'],
    ['call', 'refused', null, 'fx_write'],
    ['call', 'refused', null, '=cmd|" /C calc"!A0'],
    ['call', 'unavailable', 'fx', 'crash'],
    ['call', 'refused', null, 'fx_echo'],
    ['revocation', 'revoked', null, null],
  ]);
  expect(trail[1]).toMatchObject({
    user: 'owner',
    client: 'ci',
    durationMs: expect.any(Number),
    time: expect.stringMatching(/Z$/),
    arguments: null,
    result: null,
  });
  expect(
    await readTrail(gateway, '--outcome', 'refused', '--client', 'ci', '--since', '1h', '--limit', '2'),
  ).toStrictEqual([trail[4], trail[6]]);
  expect((await gateway.run('audit', '--csv')).stdout).toContain(`,"'=cmd|"" /C calc""!A0",`);
  expect((await gateway.run('audit', '--server', 'fx', '--name', 'echo')).stdout).toMatch(
    /^\S+Z {2}call {2}ok {2}"ci" {2}"fx\/echo" {2}[\d.]+ms\n$/,
  );
  expect((await gateway.run('audit', '--since', 'tuesday')).code).toBe(2);
});

test('bodies are kept only masked and capped', async () => {
  const secretly = (name) => ({ type: 'object', properties: { [name]: { writeOnly: true } } });
  const inputSchema = {
    type: 'object',
    properties: { ...secretly('password').properties, ...secretly('result').properties },
  };
  const tools = [
    { name: 'raw', inputSchema, outputSchema: secretly('key') },
    'echo',
    { name: 'odd', inputSchema: { type: 'object', $id: 'x' } },
  ];
  const config = {
    mcpServers: { fx: fixture({ tools }) },
    audit: { bodies: true },
    limits: { auditBodyBytes: 200 },
  };
  const gateway = await setupGateway({ config });
  const client = createClient(gateway, await gateway.createToken());
  const result = {
    content: [{ type: 'text', text: 'hunter2' }],
    structuredContent: { key: 'hunter2', id: 7 },
  };

  expect(
    (await client.call('fx_raw', { user: 'ada', password: 'hunter2', result: JSON.stringify(result) }))
      .result,
  ).toStrictEqual(result);
  await client.call('fx_echo', { text: 'x'.repeat(1000) });
  for (const name of ['fx_odd', 'fx_unknown']) await client.call(name, { password: 'hunter2' });

  expect(await readTrail(gateway, '--kind', 'call')).toMatchObject([
    {
      arguments: '{"user":"ada","password":"‹redacted›","result":"‹redacted›"}',
      result: '{"content":[{"type":"text","bytes":32}],"structuredContent":{"key":"‹redacted›","id":7}}',
    },
    { arguments: `{"text":"${'x'.repeat(191)}… (cut from 1011 bytes)` },
    { outcome: 'ok', arguments: null, result: null },
    { outcome: 'refused', arguments: null },
  ]);
  const stored = readDataFolder(gateway);
  expect(stored).toContain('"ada"');
  expect(stored + gateway.stdout + gateway.stderr).not.toContain('hunter2');
});

test('every call that was answered has its entry after kill -9', async () => {
  const gateway = await setupGateway();
  const client = createClient(gateway, await gateway.createToken());
  const answered = [];
  async function keepCalling(lane) {
    for (let index = 0; ; index++) {
      const name = `unknown_${lane}_${index}`;
      if ((await client.call(index % 2 ? name : 'fx_echo')).aborted) return;
      answered.push(index % 2 ? name : 'echo');
      if (answered.length === 200) void gateway.stop('SIGKILL');
    }
  }
  await client.listTools();
  await Promise.allSettled(Array.from({ length: 8 }, (_, lane) => keepCalling(lane)));

  const names = (await readTrail(gateway, '--kind', 'call')).flatMap(({ name, count }) =>
    Array(count).fill(name),
  );
  const echoes = (list) => list.filter((name) => name === 'echo').length;
  expect(answered.length).toBeGreaterThanOrEqual(200);
  expect(names.length - echoes(names)).toBeGreaterThanOrEqual(answered.length - echoes(answered));
  expect(echoes(names)).toBeGreaterThanOrEqual(echoes(answered));
});

test('no call goes unrecorded while the audit trail cannot be written', async () => {
  const gateway = await setupGateway();
  const client = createClient(gateway, await gateway.createToken());
  const mend = failInserts(gateway, 'auditEntries', 'disk is full');

  expect(await client.callText('fx_write')).toMatch(
    /^audit_failed: .*disk is full.*although the call has run/,
  );
  const refused = await client.call('fx_write');
  expect([refused.status, refused.headers['retry-after']]).toStrictEqual([503, '1']);
  expect(refused.text).toMatch(/audit_failed: .*disk is full.*not sent/);
  expect(gateway.received('tools/call')).toHaveLength(1);

  mend();
  expect(await client.callText('fx_write')).toBe('written');
  expect((await readTrail(gateway, '--kind', 'call')).map(({ outcome }) => outcome)).toStrictEqual([
    'ok',
    'audit_failed',
    'ok',
  ]);
});

test('a batch of calls is refused unsent while the audit trail cannot be written', async () => {
  const gateway = await setupClockedGateway();
  const token = await gateway.createToken();
  failInserts(gateway, 'auditEntries', 'no');
  await createClient(gateway, token).call('fx_write');

  const calls = [1, 2, 3].map((id) => ({
    jsonrpc: '2.0',
    id,
    method: 'tools/call',
    params: { name: 'fx_write' },
  }));
  const { text } = await send(gateway, '/mcp', {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify(calls),
  });

  expect(gateway.received('tools/call')).toHaveLength(1);
  expect(text.match(/not sent/g)).toHaveLength(3);
  expect(gateway.stderr).not.toContain('can be written again');
});

test('a call that fails inside the gateway has its entry too', async () => {
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { fx: fixture({}, { ask: ['write'] }) } },
  });
  const client = createClient(gateway, await gateway.createToken());
  failInserts(gateway, 'asks', 'no');

  expect((await client.call('fx_write')).status).toBe(503);
  expect(await readTrail(gateway, '--kind', 'call')).toMatchObject([{ outcome: 'failed', name: 'write' }]);
});

test('the oldest entries go, past the count and past the days', async () => {
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx: fixture() }, limits: { auditEntries: 4, auditDays: 1 } },
  });
  const client = createClient(gateway, await gateway.createToken());
  const names = async () => (await readTrail(gateway, '--kind', 'call')).map(({ name }) => name);
  for (const name of 'abcd') await client.call(name);

  gateway.clock.advance(23 * 3_600_000);
  await expect.poll(names).toStrictEqual(['b', 'c', 'd']);
  await client.call('e');
  gateway.clock.advance(2 * 3_600_000);
  await expect.poll(names).toStrictEqual(['e']);
  expect((await gateway.run('audit', '--kind', 'pruning')).stdout).toMatch(
    /too many {2}grant \w+ {2}1 entry removed\n.*too old {2}5 entries removed\n$/,
  );
});

test('a grant is held to its current limit of calls a minute', async () => {
  const gateway = await setupClockedGateway();
  const created = await gateway.run(
    'tokens',
    'create',
    'slow',
    '--allow',
    'fx:all',
    '--calls-per-minute',
    '2',
  );
  const client = createClient(gateway, created.stdout.trim());
  const statuses = async (count) =>
    Promise.all(Array.from({ length: count }, async () => (await client.call('fx_echo')).status));

  expect((await statuses(3)).sort()).toStrictEqual([200, 200, 429]);
  gateway.clock.advance(30_000);
  expect(Number((await client.call('fx_echo')).headers['retry-after'])).toBeLessThanOrEqual(30);
  gateway.clock.advance(30_000);
  expect(await statuses(2)).toStrictEqual([200, 200]);
  expect(await readTrail(gateway, '--outcome', 'refused')).toMatchObject(
    Array(2).fill({ detail: expect.stringContaining('2 calls a minute') }),
  );

  const stream = await client.listen();
  const [{ id }] = await gateway.list('grants');
  await gateway.run('grants', 'edit', id, '--allow', 'fx:read', '--no-calls-per-minute');
  expect(await statuses(3)).toStrictEqual([200, 200, 200]);
  expect(await client.listNames()).toStrictEqual(['fx_echo']);
  await expect.poll(stream.methods).toStrictEqual(['notifications/tools/list_changed']);
});
