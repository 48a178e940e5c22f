// What one party can make the gateway keep is bounded in total, and not only for each call.
import { expect, test } from 'vitest';
import { askTool, connect, FORM, fullFixture, setupFullInProcess, textOf } from '../harness/full.js';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { signInOwner } from '../harness/owner.js';
import { manage } from '../users/setup-team.js';
import { isFull } from './size.js';
import { KIB, MIB, setupWatchedGateway, tally, times } from './watched-gateway.js';

const idIn = (text) => /\/asks\/(\w+)/.exec(text)[1];
const codeOf = (text) => text.split(':')[0];
const ASKING = { fx: fixture({ record: undefined }, { ask: ['write'] }) };

async function setupTeam(mcpServers, limits = {}) {
  const gateway = await setupInProcessGateway({ config: { mcpServers, limits } });
  const team = manage(gateway);
  await team.add('ann');
  await team.setCeiling('ann', '*');
  const as = async (user) =>
    connect(gateway, await team.token(user), 'modern', { elicitation: { form: {} } });
  return { gateway, team, as };
}

test("held calls share one room, of which all of a member's grants get one part", async () => {
  const { team, as } = await setupTeam(ASKING, { requestBytesInFlight: MIB });
  const hold = async (user, size) => (await as(user)).callText('fx_write', { text: 'x'.repeat(size) });
  const first = await hold('ann', 350 * KIB);

  const others = [];
  for (const [user, size] of [
    ['ann', 350],
    ['ann', 350],
    ['owner', 300],
    ['owner', 300],
    ['owner', 60],
  ] as const)
    others.push(codeOf(await hold(user, size * KIB)));

  expect(others).toStrictEqual([
    'approval_required',
    'too_many_asks',
    'approval_required',
    'too_many_asks',
    'approval_required',
  ]);
  await team.command('asks.deny', idIn(first));
  expect(await hold('ann', 200 * KIB)).toMatch(/^approval_required/);
});

test('only ended held calls give up their arguments to make room', async () => {
  const { gateway, team, as } = await setupTeam(ASKING, { requestBytesInFlight: MIB });
  const [client, owner] = [await as('owner'), await signInOwner(gateway)];
  const hold = async (text) => idIn(await client.callText('fx_write', { text }));
  const waiting = await hold('still here');
  const denied = [];
  for (const letter of 'abcd') {
    denied.push(await hold(letter.repeat(400 * KIB)));
    await team.command('asks.deny', denied.at(-1));
  }
  expect((await owner.get(`/asks/${denied[0]}`)).text).toContain('can no longer be read');
  expect((await owner.get(`/asks/${waiting}`)).text).toContain('still here');
});

test('the largest held calls leave the pages working, also after a restart, and are shown in full', {
  timeout: 300_000,
}, async () => {
  const size = (isFull ? 15 : 1) * MIB;
  const gateway = await setupWatchedGateway({
    mcpServers: ASKING,
    limits: isFull ? {} : { requestBytesInFlight: 8 * MIB },
  });
  const clients = [
    createClient(gateway, await gateway.createToken()),
    createClient(gateway, await gateway.createToken()),
  ];
  const swelling = [['\x7f'.repeat(size)], ['"<'.repeat(size / 3)], Array(size / 2).fill(0)];
  const answers = [];
  for (let index = 0; index < (isFull ? 28 : 12); index++) {
    const args = { first: swelling[index] ?? 'x'.repeat(size), last: `<end ${index}>` };
    answers.push(await clients[index % 2].callText('fx_write', args));
  }
  expect(tally(answers.map(codeOf))).toStrictEqual(
    isFull ? { approval_required: 4, too_many_asks: 24 } : { approval_required: 7, too_many_asks: 5 },
  );

  await gateway.stop();
  await gateway.start();
  const owner = await signInOwner(gateway);
  expect((await owner.get('/dashboard/waiting')).status).toBe(200);
  for (const index of swelling.keys()) {
    const { text } = await owner.get(`/asks/${idIn(answers[index])}`);
    expect(text.length).toBeGreaterThan(size);
    expect(text.slice(-20_000)).toMatch(new RegExp(`&lt;end ${index}&gt;&quot;\\s*}</pre>[^]*Approve once`));
  }
});

test('calls that wait for input in a legacy server share one room', async () => {
  const { as } = await setupTeam({ full: fullFixture() }, { requestBytesInFlight: MIB });
  const ann = await as('ann');
  const { name, arguments: args } = askTool(FORM);
  const call = { name, arguments: { ...args, padding: 'x'.repeat(500 * KIB) } };
  const { result } = await ann.request('tools/call', call);
  expect(result.resultType).toBe('input_required');

  expect(textOf(await ann.request('tools/call', call))).toMatch(/^unavailable: .*leave no room/);

  const inputResponses = { [Object.keys(result.inputRequests)[0]]: { action: 'decline' } };
  expect(
    textOf(await ann.request('tools/call', { ...call, requestState: result.requestState, inputResponses })),
  ).toContain('decline');
  expect((await ann.request('tools/call', call)).result.resultType).toBe('input_required');
});

test("a member's subscriptions share one room, which leaves the owner's alone", {
  timeout: 60_000,
}, async () => {
  const { as } = await setupTeam({ full: fullFixture() });
  const ann = await as('ann');
  const uris = Array.from({ length: 100 }, (_, index) => `full://items/${String(index).padEnd(8000, 'x')}`);
  async function follow(client) {
    const stream = await client.listen({ resourceSubscriptions: uris });
    await expect.poll(() => stream.messages.length).toBe(1);
    return stream.messages[0].params.notifications.resourceSubscriptions?.length ?? 0;
  }
  const counts = [];
  while (counts.length < 27) counts.push(await follow(ann));
  expect([counts[0], counts.at(-1), await follow(await as('owner'))]).toStrictEqual([100, 0, 100]);
});

test.for([
  ['application/json', ''],
  ['text/event-stream', 'data: '],
])("a remote server's unfinished answers share one room: %s", async ([type, prefix]) => {
  const { remote, connect } = await setupFullInProcess('http modern', {
    limits: { upstreamMessageBytes: 4 * MIB },
  });
  const client = await connect('modern');
  await client.call('full_echo');
  const endings = [];
  remote.intercept = ({ id, params }, response) => {
    if (!params?.arguments?.isLarge) return false;
    response.writeHead(200, { 'content-type': type });
    response.write(
      `${prefix}{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":"whole:${'x'.repeat(3.5 * MIB)}`,
    );
    return endings.push(() => response.end('"}]}}\n\n'));
  };
  const codes = [];
  const calls = times(5, async () =>
    codes.push(codeOf(await client.callText('full_echo', { isLarge: true }))),
  );

  await expect.poll(() => codes.length).toBeGreaterThan(1);
  expect((await client.call('full_echo')).result.isError).toBeUndefined();
  for (const end of endings) end();
  await calls;
  expect([codes[0], codes[1], codes.at(-1)]).toStrictEqual(['too_large', 'too_large', 'whole']);
});
