import { generateKeyPairSync, sign } from 'node:crypto';
import { expect, test } from 'vitest';
import {
  ABLE,
  ACCEPT,
  askTool,
  connect,
  converse,
  FORM,
  setupFullInProcess,
  textOf,
} from '../../harness/full.js';
import { fixture, setupClockedGateway } from '../../harness/gateway.js';
import { ERAS } from '../../harness/mcp.js';
import { startRemoteServer } from '../../harness/remote-server.js';
import { execute } from '../../harness/store.js';

const SAVE = { name: 'save', inputSchema: { type: 'object', properties: { password: { writeOnly: true } } } };
const VERIFIES = { ...ABLE, extensions: { 'openai/elicitation': { userVerification: {} } } };

async function setup({ ask = ['@writes'], ...config } = {}) {
  const tools = ['echo', 'write', SAVE, { name: 'odd', inputSchema: { type: 'object', $id: 'x' } }];
  const gateway = await setupClockedGateway({
    config: { mcpServers: { fx: fixture({ tools }, { ask }) }, ...config },
  });
  const token = await gateway.createToken();
  return {
    gateway,
    as: (era, capabilities = {}) => connect(gateway, token, era, capabilities),
    ran: () => gateway.received('tools/call').length,
  };
}

const idIn = (text) => /\/asks\/(\w+)/.exec(text)[1];

test('a held call runs once for twenty racing retries, with exactly the approved arguments', async () => {
  const hook = await startRemoteServer();
  hook.intercept = (_, response) => response.end();
  const { gateway, as, ran } = await setup({ notify: hook.url });
  const client = await as('legacy');
  const args = { path: 'a\u202e', password: 'hunter2' };

  const first = await client.callText('fx_save', args);
  expect(first).toMatch(
    new RegExp(`^approval_required: .*${gateway.origin}/asks/[\\s\\S]*repeat the same call`),
  );
  expect(await client.callText('fx_save', { password: 'hunter2', path: 'a\u202e' })).toBe(first);
  expect((await gateway.run('asks', 'list')).stdout).toMatch(
    /"path": "a\\u202e",\s+"password": "‹redacted›"/,
  );
  await expect
    .poll(() => hook.received().map(({ raw }) => raw))
    .toStrictEqual([expect.stringContaining(`/asks/${idIn(first)}`)]);
  expect(hook.received()[0].raw).not.toMatch(/path|hunter2/);

  expect((await gateway.run('asks', 'approve', idIn(first))).code).toBe(0);
  const stranger = await connect(gateway, await gateway.createToken(), 'legacy');
  expect(await stranger.callText('fx_save', args)).toMatch(/^approval_required:/);
  expect(await client.callText('fx_save', { ...args, password: 'other' })).toMatch(/^approval_required:/);
  expect(ran()).toBe(0);

  const texts = await Promise.all(Array.from({ length: 20 }, () => client.callText('fx_save', args)));
  expect(texts.filter((text) => !text.startsWith('approval_required:'))).toStrictEqual(['fixture ran save']);
  expect(gateway.received('tools/call').map(({ params }) => params.arguments)).toStrictEqual([args]);
  expect(await client.callText('fx_echo', { text: 'a read is not held' })).toBe('a read is not held');
  expect((await gateway.run('audit', '--kind', 'decision')).stdout).toMatch(
    /approved.*fx\/save.*command line/,
  );
});

test('a held call that is denied, expired or refused never runs', async () => {
  const { gateway, as, ran } = await setup({ limits: { waitingAsksPerGrant: 2 } });
  const client = await as('modern');
  const call = (n) => client.callText('fx_write', { n });

  await gateway.run('asks', 'deny', idIn(await call(1)));
  expect(await call(1)).toMatch(/^denied:/);
  const [unused, undecided] = [idIn(await call(1)), idIn(await call(2))];
  expect(await call(3)).toMatch(/^too_many_asks: .*limits.waitingAsksPerGrant/);
  await gateway.run('asks', 'approve', unused);
  expect(await client.callText('fx_odd')).toMatch(/^unsupported:/);

  gateway.clock.advance(601_000);
  expect([idIn(await call(1)), idIn(await call(2))]).not.toEqual(
    expect.arrayContaining([expect.toBeOneOf([unused, undecided])]),
  );
  expect(ran()).toBe(0);
});

test("an allowance lifts a grant's own ask rule for one tool for an hour", async () => {
  const { gateway } = await setup({ ask: [] });
  const created = await gateway.run(
    'tokens',
    'create',
    'careful',
    '--allow',
    '*',
    '--ask',
    'fx/write',
    'fx/save',
  );
  const client = await connect(gateway, created.stdout.trim(), 'modern');

  await gateway.run('asks', 'approve', '--hour', '--any-arguments', idIn(await client.callText('fx_write')));
  expect([await client.callText('fx_write'), await client.callText('fx_write', { other: 1 })]).toStrictEqual([
    'written',
    'written',
  ]);
  expect(await client.callText('fx_save')).toMatch(/^approval_required:/);
  gateway.clock.advance(3_660_000);
  expect(await client.callText('fx_write')).toMatch(/^approval_required:/);
});

test.each(ERAS)('a %s client that is sent to the link cannot approve its own call', async (era) => {
  const { gateway, as, ran } = await setup();
  const client = await as(era, ABLE);
  const hold = (n, onLink, action = 'accept') =>
    converse(client, 'tools/call', { name: 'fx_write', arguments: { n } }, ({ params }) => {
      onLink(idIn(params.url));
      return { result: { action } };
    });

  expect(textOf(await hold(1, () => {}, 'decline'))).toMatch(/^approval_required:/);
  const ticking = setInterval(() => gateway.clock.advance(10_000), 50);
  const unapproved = await hold(2, () => {}).finally(() => clearInterval(ticking));
  expect([unapproved.questions[0].params.mode, textOf(unapproved)]).toStrictEqual([
    'url',
    expect.stringMatching(/^approval_required:/),
  ]);
  expect(textOf(await hold(3, (id) => gateway.run('asks', 'deny', id)))).toMatch(/^denied:/);
  expect(ran()).toBe(0);

  expect(textOf(await hold(4, (id) => gateway.run('asks', 'approve', id)))).toBe('written');
  expect(gateway.received('tools/call').map(({ params }) => params)).toStrictEqual([
    { name: 'write', arguments: { n: 4 } },
  ]);
});

test("one approval covers each round of a call's own questions once", async () => {
  const {
    gateway,
    connect: connectAs,
    received,
  } = await setupFullInProcess('stdio modern', { entry: { ask: ['ask'] } });
  const client = await connectAs('modern', { elicitation: {} });
  await gateway.run('asks', 'approve', idIn(textOf(await client.request('tools/call', askTool(FORM)))));

  const { result } = await client.request('tools/call', { ...askTool(FORM), inputResponses: { q: ACCEPT } });
  const retry = { ...askTool(FORM), requestState: result.requestState, inputResponses: { q: ACCEPT } };
  expect(textOf(await client.request('tools/call', retry))).toContain('Ada');
  expect(textOf(await client.request('tools/call', retry))).toMatch(/^expired:/);
  expect(received('tools/call')).toHaveLength(2);
});

async function setupDevice(config = {}) {
  const parts = await setup(config);
  const { gateway } = parts;
  const [mine, theirs] = [0, 1].map(() => generateKeyPairSync('ec', { namedCurve: 'P-256' }));
  const encode = ({ publicKey }) => publicKey.export({ format: 'der', type: 'spki' }).toString('base64url');
  const prove = (challenge, credentialId = 'mine', { privateKey } = mine) => ({
    action: 'accept',
    content: {
      credentialId,
      signature: sign('sha256', Buffer.from(challenge, 'base64url'), privateKey).toString('base64url'),
    },
  });
  expect(
    (await gateway.run('devices', 'add', 'phone', '--credential-id', 'mine', '--public-key', encode(mine)))
      .code,
  ).toBe(0);
  execute(
    gateway,
    `insert into "user" ("id", "name", "email", "emailVerified", "createdAt", "updatedAt")
      values ('other', 'other', 'other@gatehouse.invalid', 0, '', '');
    insert into "devices" values ('d', 'other', 'phone', 'theirs', '${encode(theirs)}', 0)`,
  );
  const switchOn = async () =>
    gateway.run('grants', 'edit', (await gateway.list('grants'))[0].id, '--verify-on-device');
  return { ...parts, prove, theirs, switchOn };
}

test('a device signs for a call only where that is switched on and the whole call fits', async () => {
  const { as, prove, ran, switchOn } = await setupDevice();
  const modeFor = async (args) => {
    const { result } = await (await as('modern', VERIFIES)).call('fx_save', args);
    return Object.values(result.inputRequests)[0].params.mode;
  };
  expect(await modeFor({})).toBe('url');
  await switchOn();
  expect(await modeFor({ text: 'x'.repeat(4096) })).toBe('url');

  for (const era of ERAS) {
    const params = { name: 'fx_save', arguments: { era, password: 'hunter2' } };
    const done = await converse(await as(era, VERIFIES), 'tools/call', params, (question) => ({
      result: prove(question.params.challenge),
    }));
    expect(textOf(done)).toBe('fixture ran save');
    expect(done.questions).toStrictEqual([
      {
        method: 'openai/elicitation/create',
        params: {
          mode: 'openai/userVerification',
          title: 'Approve "save" on "fx"?',
          description: `Run "save" on "fx" with:\n{\n  "era": "${era}",\n  "password": "‹redacted›"\n}`,
          challenge: expect.stringMatching(/^[\w-]{43}$/),
        },
      },
    ]);
  }
  expect(ran()).toBe(2);
});

test("past a member's limit on changes the link replaces the device", async () => {
  const { gateway, as, switchOn } = await setupDevice({ limits: { memberChangesPerDay: 1 } });
  await switchOn();
  execute(
    gateway,
    `update "user" set "level" = 'member', "ceilings" = '[]' where "id" = 'other';
    update "grants" set "userId" = 'other'`,
  );
  const client = await as('modern', VERIFIES);
  const modeFor = async (n) =>
    Object.values((await client.call('fx_write', { n })).result.inputRequests)[0].params.mode;

  expect([await modeFor(1), await modeFor(2)]).toStrictEqual(['openai/userVerification', 'url']);
});

test("a held call runs only on a fresh proof from its user's own device", async () => {
  const { gateway, as, prove, theirs, ran, switchOn } = await setupDevice();
  await switchOn();
  const client = await as('modern', VERIFIES);
  async function begin(n) {
    const { result } = await client.call('fx_write', { n });
    const [[key, { params }]] = Object.entries(result.inputRequests);
    const answer = (response) =>
      client.request('tools/call', {
        name: 'fx_write',
        arguments: { n },
        requestState: result.requestState,
        inputResponses: { [key]: response },
      });
    return { challenge: params.challenge, answer };
  }
  const good = await begin(0);
  const proof = prove(good.challenge);

  const failures = [
    () => proof,
    (challenge) => prove(challenge, 'theirs', theirs),
    (challenge) => prove(challenge, 'mine', theirs),
    () => ({ action: 'accept' }),
    () => ({ action: 'decline', _meta: { 'openai/userVerificationReason': 'invalidProof' } }),
  ];
  for (const [index, respond] of failures.entries()) {
    const { challenge, answer } = await begin(index + 1);
    expect((await answer(respond(challenge))).text).toContain('"mode":"url"');
    if (index === 0) expect((await answer(prove(challenge))).text).toContain('"mode":"url"');
  }
  expect(textOf(await (await begin(9)).answer({ action: 'decline' }))).toMatch(/^denied:/);
  expect(ran()).toBe(0);

  const texts = (await Promise.all(Array.from({ length: 20 }, () => good.answer(proof)))).map(textOf);
  expect(texts.filter((text) => !text.startsWith('expired:'))).toStrictEqual(['written']);
  expect((await (await begin(0)).answer(proof)).text).toContain('"mode":"url"');
  expect(ran()).toBe(1);
  expect((await gateway.run('audit', '--outcome', 'verification failed')).stdout).toMatch(
    /not valid[\s\S]*used before[\s\S]*not one that this user[\s\S]*invalidProof/,
  );
});
