import { expect, test } from 'vitest';
import { connect, fullFixture } from '../harness/full.js';
import { setupInProcessGateway } from '../harness/gateway.js';

const uri = 'gatehouse://instructions';
const write = (name, words) => `${name} begins. ${'word '.repeat(words)}${name} ends.`;

test('servers share the first 2,048 characters of the instructions, and the whole text stays readable', async () => {
  const texts = { first: write('first', 900), second: write('second', 600), last: write('last', 20) };
  const entries = Object.entries(texts).map(([label, instructions]) => [
    label,
    fullFixture({ label, instructions }),
  ]);
  const gateway = await setupInProcessGateway({ config: { mcpServers: Object.fromEntries(entries) } });
  const as = async (...rules) => connect(gateway, await gateway.createToken(rules), 'modern');
  const client = await as('*');
  const { instructions } = (await client.request('server/discover')).result;

  for (const part of [uri, texts.first.slice(0, 700), texts.second.slice(0, 700), texts.last])
    expect(instructions.slice(0, 2048)).toContain(part);
  expect(instructions.match(/word/g)).toHaveLength(1520);
  expect((await client.request('resources/list')).result.resources.at(-1).uri).toBe(uri);
  const { text } = (await client.request('resources/read', { uri })).result.contents[0];
  for (const whole of Object.values(texts)) expect(text).toContain(whole);

  const narrower = await (await as('second:all', 'last:all')).request('resources/read', { uri });
  expect([narrower.text.includes('second ends'), narrower.text.includes('first')]).toEqual([true, false]);
  const short = await as('last:all');
  for (const method of ['server/discover', 'resources/list'])
    expect((await short.request(method)).text).not.toContain(uri);
});
