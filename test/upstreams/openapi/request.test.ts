import { expect, test } from 'vitest';
import { setupCaller, slot } from './call-setup.js';

const LIST = ['a', 'b'];
const PAIR = { x: 1, y: 'é' };

test('each style of a path, a query, a header and a cookie is written as the specification says', async () => {
  const { call } = await setupCaller();
  for (const [style, explode, value, expected] of [
    ['simple', false, LIST, 'a,b'],
    ['simple', false, PAIR, 'x,1,y,%C3%A9'],
    ['simple', true, PAIR, 'x=1,y=%C3%A9'],
    ['label', false, LIST, '.a,b'],
    ['label', true, LIST, '.a.b'],
    ['matrix', false, LIST, ';p=a,b'],
    ['matrix', true, LIST, ';p=a;p=b'],
    ['matrix', true, PAIR, ';x=1;y=%C3%A9'],
  ]) {
    const { sent } = await call(
      { path: '/t/{p}', parameters: [slot('path', 'p', { style, explode })] },
      { p: value },
    );
    expect(sent.url).toBe(`/v1/t/${expected}`);
  }
  for (const [how, value, expected] of [
    [{}, LIST, 'p=a&p=b'],
    [{}, PAIR, 'x=1&y=%C3%A9'],
    [{ explode: false }, ['a,b', 'c'], 'p=a%2Cb,c'],
    [{ style: 'spaceDelimited', explode: false }, LIST, 'p=a%20b'],
    [{ style: 'pipeDelimited', explode: false }, LIST, 'p=a%7Cb'],
    [{ style: 'tabDelimited', explode: false }, LIST, 'p=a%09b'],
    [{ style: 'deepObject' }, { x: { y: [true] } }, 'p%5Bx%5D%5By%5D%5B0%5D=true'],
    [{ allowReserved: true }, 'a/b:c&d=e#f;g+', 'p=a/b:c%26d=e%23f%3Bg%2B'],
    [{ contentType: 'application/json' }, { x: 1 }, 'p=%7B%22x%22%3A1%7D'],
  ] as const) {
    const { sent } = await call({ fixedQuery: 'k=v', parameters: [slot('query', 'p', how)] }, { p: value });
    expect(sent.url).toBe(`/v1/things?k=v&${expected}`);
  }
  const { sent } = await call(
    { parameters: [slot('header', 'X-A'), slot('cookie', 'c')] },
    { 'X-A': LIST, c: 'a; b=c' },
  );
  expect(sent.headers).toMatchObject({ 'x-a': 'a,b', cookie: 'c=a%3B%20b%3Dc' });
});

test('a bad argument is refused by name before anything is sent', async () => {
  const { call } = await setupCaller();
  const schema = {
    properties: {
      n: { type: 'integer' },
      o: { required: ['id'] },
      s: { enum: ['open'] },
      slow: { pattern: '^(a+)+$' },
    },
  };
  for (const [args, message] of [
    [{ n: 'x' }, '"n" must be integer'],
    [{ o: {} }, '"o.id" is required'],
    [{ s: 'shut' }, '"s" must be one of ["open"]'],
    [{ sudo: 1 }, '"sudo" is not an argument of this tool, which takes n, o, s, slow'],
    [{ slow: `${'a'.repeat(5000)}!` }, '"slow" must match pattern'],
    ['{"o":{"id":1,"id":2}}', 'the key "id" appears twice'],
  ] as const) {
    const { text, count, result } = await call({}, args, { schema });
    expect([text, count, result.isError]).toEqual([expect.stringContaining(message), 0, true]);
  }
  const lookahead = { properties: { p: { pattern: '^(?=a)' } } };
  expect((await call({}, { p: 'a' }, { schema: lookahead })).count).toBe(1);
});

test('a schema whose check would never end is given up', async () => {
  const { call } = await setupCaller();
  const $defs = Object.fromEntries(
    Array.from({ length: 60 }, (_, n) => [
      n,
      { type: 'number', allOf: Array(2).fill(n ? { $ref: `#/$defs/${n - 1}` } : {}) },
    ]),
  );
  const { text } = await call({}, { p: 1 }, { schema: { $defs, properties: { p: { $ref: '#/$defs/59' } } } });
  expect(text).toContain('took too long');
});

test('a slash is sent encoded, unless a server that decodes it would see another operation', async () => {
  const paths = [
    '/r/{repo}',
    '/r/search',
    '/r/{repo}/hooks/{id}',
    '/r/{repo}/files/{file}',
    '/r/{repo}/issues',
  ];
  const { call } = await setupCaller({ routes: paths.map((path) => ({ method: 'GET', path })) });
  const file = { path: paths[3], parameters: [slot('path', 'repo'), slot('path', 'file')] };
  expect((await call(file, { repo: 'a', file: '.github/a..b/c d' })).sent.url).toBe(
    '/v1/r/a/files/.github%2Fa..b%2Fc%20d',
  );
  for (const value of [
    '',
    '/',
    '.',
    '..',
    'a/../b',
    'a\\..',
    '%2e%2e',
    '%252e%252e%252fa',
    '..;x',
    '．．',
    'a\0',
    [],
  ])
    expect((await call(file, { repo: 'a', file: value })).text, String(value)).toMatch(/^bad_args: "file"/);
  for (const [path, repo, rival] of [
    [paths[0], 'a/hooks/1', paths[2]],
    [paths[0], 'search', paths[1]],
    [paths[4], 'a/files/x', paths[3]],
  ])
    expect((await call({ path, parameters: [slot('path', 'repo')] }, { repo })).text).toContain(
      `GET ${rival}`,
    );
});

test('only configured credentials reach the places that their schemes name', async () => {
  const securitySchemes = {
    h: { type: 'apiKey', in: 'header', name: 'X-Key' },
    q: { type: 'apiKey', in: 'query', name: 'api_key' },
    c: { type: 'apiKey', in: 'cookie', name: 'sid' },
    basic: { type: 'http', scheme: 'basic' },
    bearer: { type: 'http', scheme: 'bearer' },
    oauth: { type: 'oauth2' },
    unset: { type: 'oauth2' },
  };
  const given = {
    h: 'H',
    q: 'Q&',
    c: 'C',
    basic: { username: 'u', password: 'p' },
    bearer: 'Bearer B',
    oauth: 'O',
  };
  const { call } = await setupCaller({
    securitySchemes,
    config: { credentials: new Map(Object.entries(given)) },
  });
  const parameters = [
    slot('header', 'x-key'),
    slot('query', 'api_key'),
    slot('cookie', 'sid'),
    slot('query', 'f'),
  ];
  const keyed = { parameters, security: [['unset'], ['h', 'q', 'c']] };
  const { sent } = await call(keyed, { 'x-key': 'no', api_key: 'no', sid: 'no' });
  expect(sent).toMatchObject({ url: '/v1/things?api_key=Q%26', headers: { 'x-key': 'H', cookie: 'sid=C' } });
  for (const [name, header] of [
    ['basic', 'Basic dTpw'],
    ['bearer', 'Bearer B'],
    ['oauth', 'Bearer O'],
    ['unset'],
  ])
    expect((await call({ security: [[name]] })).sent.headers.authorization).toBe(header);

  for (const key of ['api_key', 'API.KEY', 'api_key[0]', '_method', 'access_token'])
    expect((await call(keyed, { f: { [key]: 'no' } })).text).toContain('means something else');
  const schema = { properties: { f: { allOf: [{ properties: { known: {} } }] } } };
  expect((await call(keyed, { f: { admin: 1 } }, { schema })).text).toContain(
    '"f.admin" is not a known field',
  );
  const form = { kind: 'form', mediaType: 'application/x-www-form-urlencoded', argument: 'body', fields: [] };
  expect((await call({ ...keyed, method: 'POST', body: form }, { body: { api_key: 'no' } })).count).toBe(0);
  expect((await call({ parameters: [slot('header', 'Host')] }, { Host: 'a' })).text).toContain(
    'no call may set it',
  );
});

test('JSON, form, multipart, text and binary bodies arrive whole', async () => {
  const { call } = await setupCaller();
  const post = async (kind, mediaType, rest, args) => {
    const { sent, text } = await call(
      { method: 'POST', body: { kind, mediaType, fields: [], ...rest } },
      args,
    );
    return sent ?? text;
  };
  const fields = [slot('body', 'id', { argument: 'body_id' }), slot('body', 'tags')];
  const args = '{"body_id":9007199254740993,"tags":["a&b","c"]}';
  expect(String((await post('json', 'application/json', { fields }, args)).body)).toBe(
    args.replace('body_', ''),
  );
  expect(String((await post('json', 'application/json', { fields, required: true }, {})).body)).toBe('{}');
  expect(String((await post('form', 'a/b', { fields }, args)).body)).toBe(
    'id=9007199254740993&tags=a%26b&tags=c',
  );
  expect(String((await post('text', 'text/plain', { argument: 'body' }, { body: 'é\n' })).body)).toBe('é\n');
  expect([...(await post('binary', 'a/b', { argument: 'body' }, { body: 'AP8=' })).body]).toEqual([0, 255]);
  expect(await post('binary', 'a/b', { argument: 'body' }, { body: 'plain words' })).toContain('in base64');

  const file = slot('body', 'file', { binary: true, filenameArgument: 'as' });
  const upload = { body_id: { a: 1 }, tags: LIST, file: 'AP8=', as: 'a"\r\nX: y.png' };
  const { body, headers } = await post(
    'multipart',
    'multipart/form-data',
    { fields: [...fields, file] },
    upload,
  );
  const form = await new Response(body, { headers: { 'content-type': headers['content-type'] } }).formData();
  const received = form.get('file') as File;
  expect([form.get('id'), form.getAll('tags'), received.name]).toEqual(['{"a":1}', LIST, upload.as]);
  expect([...new Uint8Array(await received.arrayBuffer())]).toEqual([0, 255]);
});
