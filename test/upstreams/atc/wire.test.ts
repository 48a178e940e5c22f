import { expect, test } from 'vitest';
import { Cancellation } from '../../../src/mcp/cancellation.js';
import type { Exchange } from '../../fixtures/atc-daemon.js';
import { buildCall, setupDaemon, setupUpstream } from './setup-upstream.js';

async function setupConnection(maxMessageBytes?: number) {
  const daemon = await setupDaemon();
  const { upstream, warnings } = setupUpstream({ socket: daemon.socketPath, maxMessageBytes });
  const connection = await upstream.connect();
  if (!connection) throw new Error(upstream.status().cause);
  return { daemon, connection, warnings };
}

function textResult(text: string) {
  return { kind: 'complete', result: new Map([['content', JSON.stringify([{ type: 'text', text }])]]) };
}

test('it matches replies by id, so a long poll holds up nothing', async () => {
  const { daemon, connection } = await setupConnection();
  let held: Exchange | undefined;
  daemon.intercept('session.screen', (exchange) => {
    held = exchange;
  });

  const slow = connection.call(buildCall('session_screen', { session: 's1' }));
  const quick = await connection.call(buildCall('session_ack', { session: 's1' }));
  held?.reply({ ok: { text: 'late' } });

  expect(quick).toEqual(textResult('acked'));
  expect(await slow).toEqual(textResult('late'));
});

test('it reads a reply that is split inside a character', async () => {
  const { daemon, connection } = await setupConnection();
  daemon.intercept('session.screen', ({ socket, request }) => {
    const line = Buffer.from(`{"v":4,"id":${request.id},"ok":{"text":"☕"}}\n`);
    socket.write(line.subarray(0, -5), () => setImmediate(() => socket.write(line.subarray(-5))));
  });

  expect(await connection.call(buildCall('session_screen', { session: 's1' }))).toEqual(textResult('☕'));
});

test('a cancelled call is done with at once, whatever reply comes later', async () => {
  const { daemon, connection, warnings } = await setupConnection();
  const cancellation = new Cancellation();
  daemon.intercept('session.screen', ({ reply }) => {
    cancellation.cancel('the client left');
    reply({ ok: { text: 'late' } });
  });

  const answer = await connection.call(buildCall('session_screen', { session: 's1' }, cancellation));

  expect(answer).toEqual({ kind: 'cancelled' });
  expect(await connection.call(buildCall('session_ack', { session: 's1' }))).toEqual(textResult('acked'));
  expect(warnings).toEqual([]);
});

test('a call that was cancelled while it waited is never sent', async () => {
  const { daemon, connection } = await setupConnection();
  const cancellation = new Cancellation();
  cancellation.cancel('the client left');

  await connection.call(buildCall('session_kill', { session: 's1' }, cancellation));
  await connection.call(buildCall('session_list'));

  expect(daemon.requests.map(({ m }) => m)).toEqual(['session.list']);
});

test('it skips lines that answer no call, with one warning', async () => {
  const { daemon, connection, warnings } = await setupConnection();
  daemon.intercept('session.screen', ({ socket, reply, request }) => {
    socket.write(Buffer.from([0xff, 0x00, 0x0a]));
    socket.write(`panic!\n\n[1]\nnull\n{"v":4,"id":999,"ok":{}}\n{"v":4,"ev":"New","id":${request.id}}\n`);
    reply({ ok: { text: 'fine' } });
  });

  expect(await connection.call(buildCall('session_screen', { session: 's1' }))).toEqual(textResult('fine'));
  expect(warnings).toEqual(['atc: skipped a line that is neither a reply nor an event.']);
});

test.each([
  ['cut short', '"ok":{"sessions":[', 'bad_reply'],
  ['neither ok nor err', '"okay":{}}', 'bad_reply'],
  ['of the wrong shape', '"ok":{"sessions":7}}', 'bad_reply'],
  ['nested too deeply', `"ok":{"sessions":${'['.repeat(100_000)}${']'.repeat(100_000)}}}`, 'bad_reply'],
  ['too large', `"ok":{"sessions":["${'x'.repeat(300_000)}"]}}`, 'too_large'],
])('a reply that is %s fails only its own call', async (_, rest, code) => {
  const { daemon, connection } = await setupConnection(250_000);
  daemon.intercept('session.list', ({ socket, request }) =>
    socket.write(`{"v":4,"id":${request.id},${rest}\n`),
  );

  const answer = await connection.call(buildCall('session_list'));
  expect([answer.code, answer.resend]).toStrictEqual([code, undefined]);
  expect(await connection.call(buildCall('session_ack', { session: 's1' }))).toEqual(textResult('acked'));
});

test('a refusal without an id ends the connection with a warning', async () => {
  const { daemon, connection, warnings } = await setupConnection();
  daemon.intercept('session.kill', ({ socket }) =>
    socket.write('{"v":4,"id":0,"err":{"code":"bad_args","msg":"bad line"}}\n'),
  );

  const answer = await connection.call(buildCall('session_kill', { session: 's1' }));

  expect(answer).toMatchObject({ kind: 'lost', code: 'unavailable', resend: undefined });
  expect(warnings).toEqual([expect.stringContaining('it refused a line with "bad line"')]);
});

test('it stops queueing requests for a daemon that has stopped reading', async () => {
  const { connection } = await setupConnection();
  const call = buildCall('session_input', { session: 's1', text: 'x'.repeat(1_000_000) });

  // The daemon shares this thread, so it reads nothing until the loop is over.
  const answers = Array.from({ length: 30 }, () => connection.call(call));

  const last = await answers.at(-1);
  expect(last?.kind === 'complete' && last.result.get('content')).toContain('unavailable: ');
});
