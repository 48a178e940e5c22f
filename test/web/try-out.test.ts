import { expect, test } from 'vitest';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { signInOwner } from '../harness/owner.js';

const properties = {
  text: { type: 'string', description: 'What to say' },
  note: { anyOf: [{ type: 'string' }, { type: 'null' }] },
  id: { type: 'integer' },
  loud: { type: 'boolean' },
  tone: { enum: ['dry', 'warm'] },
  tags: { type: 'array' },
};
const tools = [{ name: 'echo', inputSchema: { type: 'object', properties, required: ['text'] } }];

test('the try-out sends each field as the type that the schema names, and nothing after a mistake', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: { fx: fixture({ tools }) } } });
  const owner = await signInOwner(gateway);
  async function run(typed: Record<string, string>) {
    const fields = Object.entries(typed).map(([name, value]) => [`"${name}"`, value]);
    return owner.post('/dashboard/servers/try', [['server', 'fx'], ['tool', 'echo'], ...fields]);
  }
  await expect
    .poll(async () => (await owner.get('/dashboard/servers?server=fx&tool=echo')).text)
    .toMatch(/<textarea.*What to say.*<select.*>true<.*<select.*>warm</s);

  for (const [typed, shown] of [
    [{ tags: '[1,\r\n 2 3]' }, /line 2, column 4 of &quot;tags&quot;.*<pre> 2 <mark>3<\/mark>]/s],
    [{ tags: '1,"admin":true' }, /column 10/],
    [{ tags: '1, 2' }, /Expected one value/],
    [{ id: '1,5' }, /Expected a number/],
    [{ gone: 'x' }, /no longer has this argument/],
  ] as const) {
    const { status, text } = await run({ text: 'kept', ...typed });
    expect(status).toBe(400);
    expect(text).toMatch(shown);
    expect(text).toContain('kept</textarea>');
  }
  await run({ text: 'a\r\n"b"', note: '', id: '9007199254740993', loud: 'false', tone: '', tags: '[ 1 ]' });
  await run({ text: '', note: '12' });

  expect(gateway.received('tools/call').map(({ raw }) => /"arguments":(\{.*?\})/.exec(raw)[1])).toStrictEqual(
    ['{"text":"a\\n\\"b\\"","id":9007199254740993,"loud":false,"tags":[1]}', '{"text":"","note":"12"}'],
  );
});
