import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, setupGateway, setupInProcessGateway } from './gateway.js';
import { createClient } from './mcp.js';
import { startRemoteServer } from './remote-server.js';

export const TRANSPORTS = ['stdio legacy', 'stdio modern', 'http legacy', 'http modern', 'sse legacy'];

export const ABLE = { elicitation: { form: {}, url: {} }, sampling: {} };

export const FORM = {
  method: 'elicitation/create',
  params: { message: 'Name?', requestedSchema: { type: 'object', properties: { name: { type: 'string' } } } },
};

export const ACCEPT = { action: 'accept', content: { name: 'Ada' }, _meta: { 'vendor/note': 1 } };

export function fullFixture(options = {}, entry = {}) {
  return {
    command: process.execPath,
    args: [join(ROOT, 'test/fixtures/full-stdio-server.js'), JSON.stringify(options)],
    ...entry,
  };
}

/** A gateway with the full server as `full`, on one of TRANSPORTS. */
export async function setupFull(
  transport,
  { options = {}, entry = {}, limits = {}, start = setupGateway } = {},
) {
  const [kind, era] = transport.split(' ');
  const remote =
    kind === 'stdio' ? undefined : await startRemoteServer({ era, sse: kind === 'sse', ...options });
  const full = remote ? { url: remote.url, ...entry } : fullFixture({ era, ...options }, entry);
  const gateway = await start({ config: { mcpServers: { full }, limits } });
  const token = await gateway.createToken();
  return {
    gateway,
    remote,
    token,
    received: (method?) => remote?.received(method) ?? gateway.received(method, 'full'),
    connect: (clientEra, capabilities: object = ABLE, as = token) =>
      connect(gateway, as, clientEra, capabilities),
  };
}

export function setupFullInProcess(transport, setup = {}) {
  return setupFull(transport, { start: setupInProcessGateway, ...setup });
}

export async function connect(gateway, token, era, capabilities = {}) {
  const client = { era, ...createClient(gateway, token, { era, capabilities }) };
  if (era === 'legacy') await client.initialize();
  return client;
}

/** Makes a request and answers its questions as a client of that era does. */
export async function converse(client, method, params, answer = () => ({ result: ACCEPT })) {
  const questions = [];
  if (client.era === 'legacy') {
    const call = await client.start(method, params);
    const pending = () =>
      call.messages.filter((message) => message.method && message.id !== undefined)[questions.length];
    let done = null;
    call.done.then((value) => {
      done = value;
    });
    while (!done) {
      await expect.poll(() => Boolean(done || pending()), { interval: 5 }).toBe(true);
      const question = pending();
      if (!question) continue;
      questions.push({ method: question.method, params: question.params });
      await client.send({ jsonrpc: '2.0', id: question.id, ...answer(question) });
    }
    return { ...done, questions };
  }
  for (let retry = {}; ; ) {
    const done = await client.request(method, { ...params, ...retry });
    if (done.result?.resultType !== 'input_required') return { ...done, questions };
    const asked = Object.entries(done.result.inputRequests);
    questions.push(...asked.map(([, question]) => question));
    const inputResponses = Object.fromEntries(asked.map(([key, question]) => [key, answer(question).result]));
    retry = { inputResponses, requestState: done.result.requestState };
  }
}

export const askTool = (question, rounds = 1) => ({ name: 'full_ask', arguments: { question, rounds } });

export const textOf = ({ result }) => result?.content[0].text;
