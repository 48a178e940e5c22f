import { brotliCompressSync, deflateRawSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Cancellation } from '../../../src/mcp/cancellation.js';
import { setupCaller, startAPI } from './call-setup.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const SECRET = 'k3y/with&marks-in-it';
const KEYED = {
  securitySchemes: { key: { type: 'apiKey', in: 'query', name: 'key' } },
  config: {
    credentials: new Map([['key', SECRET]]),
    ownSecrets: [{ name: 'key', value: SECRET }],
    headers: { 'api-version': '2022-11-28' },
  },
};

/** Gives what a caller makes of a response. */
async function setupReplies() {
  let next: [number, object, string | Buffer];
  const { call } = await setupCaller({
    ...KEYED,
    answer: (_, response) => response.writeHead(next[0], next[1]).end(next[2]),
  });
  return (status, headers, body: string | Buffer = '') => {
    next = [status, headers, body];
    return call();
  };
}

test('JSON is text and structured content, unrounded, with its paging headers', async () => {
  const reply = await setupReplies();
  const { raw } = await reply(200, JSON_TYPE, '{\n"id":9007199254740993}\n');
  expect(raw).toContain('"structuredContent":{"id":9007199254740993}');
  const paging = { link: '<?page=2>; rel="next"', 'x-total-count': '7', 'set-cookie': 'a=b' };
  expect((await reply(200, { ...JSON_TYPE, ...paging }, '[1]')).result).toEqual({
    content: ['[1]', 'HTTP 200 OK\nlink: <?page=2>; rel="next"\nx-total-count: 7'].map((text) => ({
      type: 'text',
      text,
    })),
    structuredContent: { result: [1] },
  });
  expect((await reply(200, JSON_TYPE, '1],"isError":[true')).result).toEqual({
    content: [expect.anything()],
  });
  expect((await reply(204, {})).text).toBe('HTTP 204 No Content');
  const failed = await reply(404, JSON_TYPE, '{"message":"gone"}');
  expect([failed.result.isError, failed.text]).toEqual([true, 'HTTP 404 Not Found\n{"message":"gone"}']);
});

test('images, other binary and text in any charset are each given in their own form', async () => {
  const reply = await setupReplies();
  const bytes = Buffer.alloc(2000, 0xff);
  const first = async (type, body) => (await reply(200, { 'content-type': type }, body)).result.content[0];
  expect(await first('image/png', bytes)).toEqual({
    type: 'image',
    mimeType: 'image/png',
    data: bytes.toString('base64'),
  });
  expect((await first('application/zip', bytes.subarray(0, 3))).resource.blob).toBe('////');
  expect((await first('application/zip', bytes)).text).toContain('is left out, since it is over 1000 bytes');
  expect((await first('text/plain; charset=ISO-8859-1', Buffer.from('é', 'latin1'))).text).toBe('é');
  expect((await first('application/octet-stream', 'é\n')).text).toBe('é\n');
});

test('an overlong answer is cut between characters with a note, however it was compressed', async () => {
  const reply = await setupReplies();
  for (const [coding, pack] of Object.entries({
    identity: Buffer.from,
    gzip: gzipSync,
    br: brotliCompressSync,
    deflate: deflateRawSync,
  })) {
    const headers = { ...JSON_TYPE, 'content-encoding': coding };
    expect((await reply(200, headers, pack('{"a":1}'))).result.structuredContent).toEqual({ a: 1 });
    const { result } = await reply(200, headers, pack(`"${'é'.repeat(20_000)}"`));
    expect(result.content.map(({ text }) => text)).toEqual([
      `"${'é'.repeat(499)}`,
      expect.stringContaining('cut after 1000 bytes'),
    ]);
    expect(result.structuredContent).toBeUndefined();
  }
  expect((await reply(200, { 'content-encoding': 'gzip' }, 'plain')).outcome).toMatchObject({
    code: 'bad_reply',
  });
});

test('a secret that the API echoes is hidden however it is spelled or cut', async () => {
  const reply = await setupReplies();
  const body = `{"a":"${SECRET}","b":"k3y\\/with\\u0026marks-in-it","day":"2022-11-28"}`;
  const { result, text } = await reply(
    200,
    { ...JSON_TYPE, link: `<?key=${encodeURIComponent(SECRET)}>` },
    body,
  );
  expect(result.structuredContent).toEqual({ a: '[secret:key]', b: '[secret:key]', day: '2022-11-28' });
  expect(text).toContain('link: <?key=[secret:key]>');
  expect((await reply(500, JSON_TYPE, 'x'.repeat(990) + SECRET.repeat(99))).text).not.toContain('k3y');
  expect((await reply(200, {}, `\0${SECRET}`)).text).toContain('holds a secret');
});

test('a redirect is followed only under the base URL, without repeating a write', async () => {
  const other = await startAPI();
  let next: [number, string];
  const { call, seen } = await setupCaller({
    ...KEYED,
    answer: ({ url }, response) =>
      url.startsWith('/v1/things?')
        ? response.writeHead(next[0], { location: next[1] }).end()
        : response.end('there'),
  });
  async function follow(method, status, location) {
    next = [status, location];
    const { text, count } = await call({ method, security: [['key']] });
    return count === 2
      ? `${seen.at(-1).method} ${seen.at(-1).url.replace(encodeURIComponent(SECRET), 'K')}`
      : text;
  }
  expect(await follow('GET', 301, '/v1/moved?key=other&a=1')).toBe('GET /v1/moved?a=1&key=K');
  expect(await follow('POST', 303, '/v1/made')).toBe('GET /v1/made?key=K');
  expect(await follow('POST', 307, '/v1/things/')).toBe('POST /v1/things/?key=K');
  for (const status of [301, 302, 307, 308])
    expect(await follow('POST', status, '/v1/b')).toContain('never sent twice');
  for (const location of [`${other.origin}/v1/a`, '/v1x', '/v1/../a', '/v1/..%2fa'])
    expect(await follow('GET', 302, location)).toContain(
      `location: ${location}\nThe redirect was not followed`,
    );
  expect(await follow('GET', 302, '/v1/things')).toContain('after 5 others');
  expect(other.seen).toEqual([]);
});

test('a request that is cancelled or dropped is not sent again', async () => {
  const cancellation = new Cancellation();
  let wasAborted = false;
  const { call, stop } = await setupCaller({
    answer(request, response) {
      if (request.method === 'PUT') return response.destroy();
      response.on('close', () => (wasAborted = true)).write('part', () => cancellation.cancel('enough'));
    },
  });
  expect((await call({}, {}, { cancellation })).outcome).toEqual({ kind: 'cancelled' });
  await expect.poll(() => wasAborted).toBe(true);
  const { outcome, count } = await call({ method: 'PUT' });
  expect([outcome, count]).toEqual([
    { kind: 'lost', code: 'unavailable', reason: expect.stringContaining('may or may not') },
    1,
  ]);
  stop();
  expect((await call()).outcome).toMatchObject({ kind: 'lost', unsent: true });
});
