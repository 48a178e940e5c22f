import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  CredentialsError,
  HubTransport,
  OptionsError,
  RegistrationError,
  TemporaryError,
} from '../../src/client/index.js';
import { createTestClock } from '../harness/clock.js';
import { startScriptedHub, TOKEN } from './scripted-hub.js';

/** The transport by itself. Its waits are half of their ceiling, and are skipped. */
function open(hub, options = {}) {
  const clock = createTestClock();
  const states = [];
  const onState = (change) => {
    states.push(change);
    if (change.state === 'waiting') clock.advance(change.delayMs);
  };
  const transport = new HubTransport({
    url: hub.url,
    token: TOKEN,
    clock,
    random: () => 0.5,
    onState,
    ...options,
  });
  onTestFinished(() => transport.close());
  return { transport, clock, states, waits: () => states.filter(({ state }) => state === 'waiting') };
}

function setEnv(env) {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value as string);
}

test('it registers with the URL and token of the environment', async () => {
  const hub = await startScriptedHub();
  setEnv({ GATEHOUSE_URL: `${hub.url}/mcp`, GATEHOUSE_TOKEN: `${TOKEN}\n` });
  const roles = { viewer: ['list_*'], editor: { resources: ['notes://*'] } };
  await open(hub, { url: undefined, token: undefined, roles }).transport.start();
  expect(hub.upgrades).toMatchObject([{ url: '/connect', headers: { authorization: `Bearer ${TOKEN}` } }]);
  expect((await hub.line()).registration).toMatchObject({ method: 'hub/register', params: { roles } });
});

test.each([
  [{ url: undefined }, /GATEHOUSE_URL/],
  [{ url: TOKEN }, /^the gateway's URL is not an http\(s\) URL/],
  [{ url: 'https://gateway.invalid/a?b' }, /Write it as https:\/\/gateway.invalid\./],
  [{ url: 'http://gateway.invalid' }, /unencrypted/],
  [{ token: undefined }, /GATEHOUSE_TOKEN/],
  [{ token: 'a\nb' }, /Copy it again/],
])('the options %j are refused before anything is dialled', (options, message) => {
  setEnv({ GATEHOUSE_URL: '', GATEHOUSE_TOKEN: '', GATEHOUSE_ALLOW_HTTP: '' });
  const make = () => new HubTransport({ url: 'http://localhost', token: TOKEN, ...options });
  expect(make).toThrow(OptionsError);
  expect(make).toThrow(message);
});

test('plain http to another host is taken when it is allowed', () => {
  const options = { url: 'http://gateway.invalid', token: TOKEN };
  expect(() => new HubTransport({ ...options, allowHttp: true })).not.toThrow();
  setEnv({ GATEHOUSE_ALLOW_HTTP: '1' });
  expect(() => new HubTransport(options)).not.toThrow();
});

test('the wait to reconnect backs off with jitter until a connection is stable', async () => {
  const hub = await startScriptedHub();
  hub.refusals = [503, 403, 404, 302, 503, 503, 503];
  const { transport, waits, clock } = open(hub);
  await transport.start();
  expect(waits()[0].error).toEqual(new TemporaryError('the gateway answered 503 "not now"', 503));
  (await hub.line()).socket.close(1012);
  const second = await hub.line(1);
  clock.advance(10_000);
  second.socket.close(1012);
  (await hub.line(2)).socket.close(4002);
  await hub.line(3);
  expect(waits().map(({ delayMs }) => delayMs / 1000)).toEqual([0.5, 30, 2, 4, 8, 16, 30, 30, 0.5, 30]);
});

test.each([
  ['a 401', { refusals: [401] }, CredentialsError, /gatehouse tunnels/],
  [
    'a refused registration',
    { verdict: { error: { code: 1, message: 'no Admin' } } },
    RegistrationError,
    /no Admin/,
  ],
])('%s is final', async (_, script, type, message) => {
  const hub = Object.assign(await startScriptedHub(), script);
  const { transport, states } = open(hub);
  await expect(transport.start()).rejects.toThrow(type);
  await expect(transport.closed).rejects.toThrow(message);
  expect(states.map(({ state }) => state)).toEqual(['connecting', 'failed']);
});

test.each([
  [4000, 'replaced'],
  [4001, expect.any(CredentialsError)],
])('the close code %d is final', async (code, outcome) => {
  const hub = await startScriptedHub();
  const { transport, waits } = open(hub);
  await transport.start();
  (await hub.line()).socket.close(code);
  expect(await transport.closed.catch((error) => error)).toEqual(outcome);
  expect(waits()).toEqual([]);
});

test('a gateway is kept only while it answers pings', async () => {
  const hub = await startScriptedHub({ autoPong: false });
  const { transport, clock, waits } = open(hub);
  await transport.start();
  const { socket } = await hub.line();
  for (let pings = 0; pings < 2; pings++) {
    clock.advance(25_000);
    await once(socket, 'ping');
    socket.pong();
    socket.ping();
    await once(socket, 'pong');
  }
  clock.advance(25_000);
  await once(socket, 'ping');
  clock.advance(25_000);
  await hub.line(1);
  expect(waits()).toMatchObject([{ error: { message: 'the gateway has stopped answering pings' } }]);
});

test('a registration that gets no answer is tried again', async () => {
  const hub = Object.assign(await startScriptedHub(), { verdict: undefined });
  const { transport, clock } = open(hub);
  const started = transport.start();
  await hub.line();
  hub.verdict = { result: {} };
  clock.advance(30_000);
  await started;
  expect(hub.upgrades).toHaveLength(2);
});

test.each([
  ['before the start', undefined, 0],
  ['while dialling', 'connecting', 0],
  ['while waiting', 'waiting', 1],
  ['while online', 'online', 2],
])('a signal stops it %s', async (_, when, upgrades) => {
  const hub = Object.assign(await startScriptedHub(), { refusals: [503] });
  const stopper = new AbortController();
  if (!when) stopper.abort();
  const onState = ({ state }) => state === when && stopper.abort();
  const { transport } = open(hub, { signal: stopper.signal, onState, random: () => 0 });
  await transport.start();
  expect(await transport.closed).toBe('stopped');
  expect(hub.upgrades).toHaveLength(upgrades);
  if (when === 'online') expect(await (await hub.line()).closed).toBe(1000);
});
