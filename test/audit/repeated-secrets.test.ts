import { expect, test } from 'vitest';
import { fixture, setupClockedGateway } from '../harness/gateway.js';
import { readDataFolder } from '../harness/leaks.js';
import { createClient } from '../harness/mcp.js';
import { signInOwner } from '../harness/owner.js';

const SECRET = 'hunter2-"secret"';
const MARK = { writeOnly: true };

async function setup(bodies = true) {
  const properties = { password: MARK, result: MARK, stderr: MARK, login: { properties: { key: MARK } } };
  const tools = ['raw', 'scribble', 'crash'].map((name) => ({
    name,
    inputSchema: { type: 'object', properties },
  }));
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx: fixture({ tools }) }, audit: { bodies } },
  });
  const [token, owner] = await Promise.all([gateway.createToken(), signInOwner(gateway)]);
  const client = createClient(gateway, token);
  await client.listTools();
  const readKept = () => readDataFolder(gateway) + gateway.stdout + gateway.stderr;
  return { gateway, client, owner, readKept };
}

test('a secret argument that a result repeats under an unmarked key is neither kept nor shown', async () => {
  const { client, owner, readKept } = await setup();
  const structuredContent = {
    got: { password: SECRET },
    note: `set to ${SECRET}`,
    [SECRET]: 1,
    id: 'plain-id',
  };
  const args = { password: SECRET, result: JSON.stringify({ content: [], structuredContent }) };

  expect((await client.call('fx_raw', args)).result.structuredContent).toStrictEqual(structuredContent);
  const fields = { server: 'fx', tool: 'raw', arguments: JSON.stringify(args) };
  for (const text of [(await owner.post('/dashboard/servers/try', fields)).text, readKept()]) {
    expect(text.includes('plain-id')).toBe(true);
    expect(text.includes('hunter2')).toBe(false);
  }
});

test('a secret stays masked under its key in another case', async () => {
  const { client, readKept } = await setup();
  await client.call('fx_scribble', { Password: SECRET, user: 'plain-id' });
  expect([readKept().includes('plain-id'), readKept().includes('hunter2')]).toStrictEqual([true, false]);
});

test('a secret stays masked when a model sends its object as JSON text', async () => {
  const { gateway, client } = await setup();
  await client.call('fx_scribble', { login: JSON.stringify({ user: 'ada', key: SECRET }) });

  const { stdout } = await gateway.run('audit', '--json', '--kind', 'call');
  expect(JSON.parse(JSON.parse(JSON.parse(stdout).arguments).login)).toStrictEqual({
    user: 'ada',
    key: '‹redacted›',
  });
});

test('a secret argument that a server logs is kept nowhere', async () => {
  const { gateway, client, owner, readKept } = await setup(false);
  const lines = `signing in with ${SECRET}\ngot ${JSON.stringify({ password: SECRET })}\n`;
  await client.call('fx_scribble', { password: SECRET, stdout: lines });
  await client.call('fx_scribble', { stderr: 'hunter2-too\n' });
  await expect.poll(() => gateway.stderr).toMatch(/signing in with[\s\S]*says:/);
  await client.call('fx_crash');
  const readPage = async () => (await owner.get('/dashboard/servers?server=fx')).text;
  await expect.poll(readPage).toContain('exited with code 7');

  expect(`${await readPage()}${readKept()}`.match(/.{0,30}hunter2/g)).toBeNull();
});
