import { expect, test } from 'vitest';
import { STATE_PREFIX } from '../../fixtures/full-server.js';
import {
  ABLE,
  ACCEPT,
  askTool,
  converse,
  FORM,
  setupFull,
  setupFullInProcess,
  TRANSPORTS,
  textOf,
} from '../../harness/full.js';
import { setupClockedGateway } from '../../harness/gateway.js';
import { ERAS } from '../../harness/mcp.js';

const VISIT = {
  method: 'elicitation/create',
  params: { mode: 'url', message: 'Sign in', url: 'https://example.com/x' },
};
const SAMPLE = { method: 'sampling/createMessage', params: { messages: [], maxTokens: 5 } };
const VERIFY = {
  method: 'openai/elicitation/create',
  params: { mode: 'openai/userVerification', title: 'Sure?', challenge: 'YQ' },
};
const VERIFIES = { ...ABLE, extensions: { 'openai/elicitation': { userVerification: {} } } };

const retryOf = ({ result }, params, answer = ACCEPT) => ({
  ...params,
  requestState: result.requestState,
  inputResponses: { [Object.keys(result.inputRequests)[0]]: answer },
});

test.each(TRANSPORTS)(
  'over %s, clients of both eras answer forms, URLs, sampling and extension requests',
  async (transport) => {
    const { connect } = await setupFull(transport);
    for (const era of ERAS) {
      const client = await connect(era, VERIFIES);
      for (const question of [FORM, VISIT, SAMPLE, VERIFY]) {
        const done = await converse(client, 'tools/call', askTool(question, 2));
        expect(done.questions).toMatchObject([question, question]);
        expect(JSON.parse(textOf(done))).toStrictEqual([ACCEPT, ACCEPT]);
        if (era === 'legacy' && question === VISIT)
          expect(done.questions[0].params.elicitationId).toEqual(expect.any(String));
      }
      const prompt = await converse(client, 'prompts/get', {
        name: 'full_ask',
        arguments: { question: JSON.stringify(FORM) },
      });
      expect(JSON.parse(prompt.result.messages[0].content.text)).toStrictEqual([ACCEPT]);
    }
  },
);

test.each(['stdio legacy', 'http modern'])(
  'over %s, nobody is prompted with an unadvertised or malformed question',
  async (transport) => {
    const { connect } = await setupFullInProcess(transport);
    for (const era of ERAS) {
      for (const [capabilities, question, why] of [
        [{}, FORM, /does not support form elicitation/],
        [{ elicitation: {} }, VISIT, /does not support URL elicitation/],
        [{ elicitation: { url: {} } }, FORM, /does not support form elicitation/],
        [{ elicitation: {} }, SAMPLE, /does not support sampling/],
        [
          ABLE,
          { ...SAMPLE, params: { ...SAMPLE.params, tools: [] } },
          /does not support sampling with tools/,
        ],
        [ABLE, VERIFY, /does not support the extension/],
        [{ extensions: { 'openai/elicitation': { form: {} } } }, VERIFY, /does not support the extension/],
        [ABLE, { ...FORM, params: { message: 'No schema' } }, /malformed/],
        [ABLE, { ...VISIT, params: { ...VISIT.params, url: 'javascript:alert(1)' } }, /malformed/],
        [ABLE, { method: 'tools/call', params: {} }, /malformed/],
      ]) {
        const done = await converse(await connect(era, capabilities), 'tools/call', askTool(question));
        expect(done.questions).toStrictEqual([]);
        expect(done.text).toMatch(why);
      }
    }
  },
);

test.each(['stdio legacy', 'stdio modern'])(
  'over %s, a modern client is told which capability it lacks',
  async (transport) => {
    const { connect } = await setupFullInProcess(transport, { options: { failOnRefusal: true } });
    const client = await connect('modern', {});
    await client.listTools();
    const { error } = await client.request('tools/call', askTool(SAMPLE));
    expect(error).toMatchObject({ code: -32021, data: { requiredCapabilities: { sampling: {} } } });
  },
);

test('each round reaches a modern server intact under a new id', async () => {
  const { connect, received } = await setupFullInProcess('stdio modern');
  for (const era of ERAS) {
    const before = received('tools/call').length;
    await converse(await connect(era, { ...ABLE, tasks: {} }), 'tools/call', {
      ...askTool(FORM, 2),
      _meta: { traceparent: 'trace' },
    });
    const rounds = received('tools/call').slice(before);

    expect(new Set(rounds.map(({ id }) => id)).size).toBe(3);
    for (const { params } of rounds) {
      expect(params.arguments).toStrictEqual(askTool(FORM, 2).arguments);
      expect(params._meta.traceparent).toBe('trace');
      expect(params._meta['io.modelcontextprotocol/clientCapabilities']).toStrictEqual(ABLE);
    }
    expect(rounds[1].raw).toContain(`"requestState":${STATE_PREFIX}${btoa('[]')}"`);
  }
});

test.each(['stdio legacy', 'stdio modern'])(
  'over %s, a requestState serves only its own grant, call and ten minutes',
  async (transport) => {
    const { gateway, connect, received } = await setupFull(transport, { start: setupClockedGateway });
    const client = await connect('modern');
    const stranger = await connect('modern', ABLE, await gateway.createToken());
    const first = await client.request('tools/call', askTool(FORM));
    const retry = retryOf(first, askTool(FORM));
    const sent = received().length;

    for (const [who, params] of [
      [stranger, retry],
      [client, { ...retry, name: 'full_echo' }],
      [client, { ...retry, arguments: { ...retry.arguments, more: 1 } }],
      [client, { ...retry, requestState: `${retry.requestState}A` }],
      [client, { ...retry, requestState: JSON.parse(`${STATE_PREFIX}${btoa('[]')}"`) }],
      [client, { ...retry, inputResponses: { q: 5 } }],
    ]) {
      expect((await who.request('tools/call', params)).error.code).toBe(-32602);
    }
    expect(received()).toHaveLength(sent);
    expect(
      textOf(await client.request('tools/call', { ...retry, arguments: { rounds: 1, question: FORM } })),
    ).toContain('Ada');

    const late = retryOf(await client.request('tools/call', askTool(FORM)), askTool(FORM));
    gateway.clock.advance(601_000);
    expect((await client.request('tools/call', late)).error.message).toContain('expired');
  },
);

test("a parked call's tool never runs twice", async () => {
  const { connect, received } = await setupFullInProcess('stdio legacy');
  const client = await connect('modern');
  const asks = () => received('tools/call').filter(({ params }) => params.name === 'ask').length;

  const unanswered = await client.request('tools/call', askTool(FORM));
  const askedAgain = await client.request('tools/call', {
    ...retryOf(unanswered, askTool(FORM)),
    inputResponses: {},
  });
  const retry = retryOf(askedAgain, askTool(FORM));
  const texts = (
    await Promise.all(Array.from({ length: 10 }, () => client.request('tools/call', retry)))
  ).map(textOf);
  expect(texts.filter((text) => text.includes('Ada'))).toHaveLength(1);
  expect(texts.filter((text) => text.startsWith('expired:'))).toHaveLength(9);
  expect(textOf(await client.request('tools/call', { ...retry, requestState: undefined }))).toMatch(
    /^expired:/,
  );
  expect(asks()).toBe(1);

  const doomed = retryOf(await client.request('tools/call', askTool(FORM)), askTool(FORM));
  await client.call('full_crash');
  expect(textOf(await client.request('tools/call', doomed))).toMatch(/^expired:/);
  expect(asks()).toBe(2);
});

test.each(['stdio legacy', 'http modern'])(
  'over %s, the rounds of one call are bounded',
  async (transport) => {
    const { connect } = await setupFullInProcess(transport, {
      limits: { inputRounds: 3 },
      options: { failOnRefusal: true },
    });
    for (const era of ERAS) {
      const client = await connect(era);
      expect(textOf(await converse(client, 'tools/call', askTool(FORM, 3)))).toContain('Ada');
      const done = await converse(client, 'tools/call', askTool(FORM, 99));
      expect(done.questions).toHaveLength(3);
      expect(textOf(done)).toMatch(/^too_many_rounds: .*limits.inputRounds/);
    }
  },
);

test.each(['http legacy', 'stdio modern'])(
  'over %s, a waiting call is ended only by its own answer or cancellation',
  async (transport) => {
    const { gateway, connect } = await setupFullInProcess(transport);
    const client = await connect('legacy');
    const stranger = await connect('legacy', ABLE, await gateway.createToken());
    const calls = [
      await client.start('tools/call', askTool(FORM), { id: 'a' }),
      await client.start('tools/call', askTool(FORM), { id: 'b' }),
    ];
    await expect
      .poll(() => calls.map((call) => call.methods()))
      .toStrictEqual([[FORM.method], [FORM.method]]);
    const { id } = calls[1].messages[0];

    await client.notify('notifications/cancelled', { requestId: 'a' });
    await stranger.send({ jsonrpc: '2.0', id, result: { action: 'decline' } });
    await client.send({ jsonrpc: '2.0', id, result: ACCEPT });

    expect((await calls[0].done).messages.map(({ method }) => method)).toStrictEqual([
      FORM.method,
      'notifications/cancelled',
    ]);
    expect(JSON.parse(textOf(await calls[1].done))).toStrictEqual([ACCEPT]);
  },
);

test("a shared child's question or log line goes to nobody while it could be another grant's", async () => {
  const { gateway, connect } = await setupFull('stdio legacy', { start: setupClockedGateway });
  const mine = await connect('legacy');
  const theirs = await connect('legacy', ABLE, await gateway.createToken());
  const held = await theirs.start(
    'tools/call',
    { name: 'full_hold', arguments: { key: 'k' }, _meta: { progressToken: 1 } },
    { id: 7 },
  );
  const expectRefused = async () => {
    const done = await converse(mine, 'tools/call', askTool(FORM));
    expect([done.questions, textOf(done)]).toStrictEqual([[], expect.stringContaining('isolation')]);
    expect((await mine.call('full_log', { data: 'mine' })).text).not.toContain('notifications/message');
  };

  await expectRefused();
  await theirs.notify('notifications/cancelled', { requestId: 7 });
  await expectRefused();
  expect((await held.done).messages.map(({ method }) => method)).toStrictEqual(['notifications/progress']);
  await expect.poll(() => gateway.stderr).toContain('"isolation": "grant"');

  gateway.clock.advance(31_000);
  expect((await converse(mine, 'tools/call', askTool(FORM))).questions).toHaveLength(1);
});

test("a shared child's question goes to the grant's oldest call that can take it", async () => {
  const { connect } = await setupFullInProcess('stdio legacy');
  const unable = await connect('legacy', {});
  const held = await unable.start('tools/call', {
    name: 'full_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });
  expect(textOf(await converse(await connect('modern'), 'tools/call', askTool(FORM)))).toContain('Ada');
  await unable.call('full_release', { key: 'k' });
  expect((await held.done).text).not.toContain(FORM.method);
});

test('over HTTP each question names its call, so two grants are asked at once, each its own', async () => {
  const { gateway, connect } = await setupFullInProcess('http legacy');
  const clients = [await connect('modern'), await connect('modern', ABLE, await gateway.createToken())];
  const calls = clients.map((_, index) =>
    askTool({ ...FORM, params: { ...FORM.params, message: `for ${index}` } }),
  );
  const asked = await Promise.all(clients.map((client, index) => client.request('tools/call', calls[index])));

  for (const [index, client] of clients.entries()) {
    expect(asked[index].text).toContain(`for ${index}`);
    const answer = { action: 'accept', content: { name: `user ${index}` } };
    expect(
      JSON.parse(textOf(await client.request('tools/call', retryOf(asked[index], calls[index], answer)))),
    ).toStrictEqual([answer]);
  }
});

test("a question's failure on either side reaches the other legacy side", async () => {
  const { connect } = await setupFullInProcess('stdio legacy');
  const client = await connect('legacy');
  const error = { code: -1, message: 'User rejected sampling' };
  expect(
    JSON.parse(textOf(await converse(client, 'tools/call', askTool(SAMPLE), () => ({ error })))),
  ).toStrictEqual([{ error }]);

  const call = await client.start('tools/call', { name: 'full_impatient', arguments: { question: FORM } });
  await expect.poll(call.methods).toStrictEqual([FORM.method]);
  await client.call('full_release', { key: 'impatient' });
  const { messages } = await call.done;
  expect(messages).toMatchObject([
    { method: FORM.method },
    { params: { requestId: messages[0].id } },
    { result: { content: [{ text: 'went on' }] } },
  ]);
});

test("a legacy server's demand for a visit becomes a modern client's question", async () => {
  for (const [action, text] of [
    ['accept', /^visited/],
    ['decline', /^declined:/],
  ]) {
    const { connect, received } = await setupFullInProcess('stdio legacy');
    const done = await converse(await connect('modern'), 'tools/call', { name: 'full_needsVisit' }, () => ({
      result: { action },
    }));
    expect(done.questions).toMatchObject([{ params: { mode: 'url', url: 'https://example.com/connect' } }]);
    expect(textOf(done)).toMatch(text);
    expect(received('tools/call').map(({ params }) => params)).toStrictEqual(
      Array(action === 'accept' ? 2 : 1).fill({ name: 'needsVisit' }),
    );
  }
});

test('a demand for a visit and its completion reach only the legacy client that called', async () => {
  const { gateway, connect } = await setupFullInProcess('stdio legacy');
  const clients = [await connect('legacy'), await connect('legacy', ABLE, await gateway.createToken())];
  const [mine, theirs] = [await clients[0].listen(), await clients[1].listen()];

  expect((await clients[0].call('full_needsVisit')).error.code).toBe(-32042);
  await clients[1].call('full_completeVisit');

  await expect.poll(mine.methods).toContain('notifications/elicitation/complete');
  await gateway.stop();
  expect((await theirs.done).text).not.toContain('elicitation');
});

test('revoking a grant cancels its parked call at the server', async () => {
  const { gateway, connect, received } = await setupFullInProcess('stdio legacy');
  const client = await connect('modern', ABLE, await gateway.createToken(['*'], 'doomed'));
  await client.request('tools/call', askTool(FORM));
  await gateway.run('tokens', 'revoke', 'doomed');
  await expect
    .poll(() => received('notifications/cancelled'))
    .toMatchObject([{ params: { requestId: received('tools/call')[0].id } }]);
});

test('an abandoned question does not hold up the next call of the same grant', async () => {
  const { connect } = await setupFullInProcess('stdio legacy');
  const client = await connect('modern');
  await client.request('tools/call', askTool(FORM));
  expect(textOf(await converse(client, 'tools/call', askTool(FORM)))).toContain('Ada');
});
