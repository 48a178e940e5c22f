import { expect, test } from 'vitest';
import { setupCaller, slot } from './call-setup.js';
import { buildDocument, get, serve, startService, writeSpec } from './load-setup.js';

const toRoutes = (labels) =>
  labels.map((label) => ({ method: label.split(' ')[0], path: label.split(' ')[1], tools: [] }));

test('a value cannot spell another operation within its segment, under an ending, or by HEAD', async () => {
  const routes = toRoutes([
    ...['POST /jobs/{id}', 'POST /jobs/{id}:cancel'],
    ...['GET /users/{id}', 'GET /users/export', 'GET /users/{id}.csv', 'HEAD /users/{id}'],
    ...['GET /compare/{id}', 'GET /compare/{base}...{head}'],
  ]);
  const { call } = await setupCaller({ routes });
  const send = (label, id) => call({ ...toRoutes([label])[0], parameters: [slot('path', 'id')] }, { id });
  for (const [label, id, rival] of [
    ['POST /jobs/{id}', '7:cancel', 'POST /jobs/{id}:cancel'],
    ['POST /jobs/{id}', 'eu/7:Cancel', 'POST /jobs/{id}:cancel'],
    ['GET /users/{id}', '7.csv', 'GET /users/{id}.csv'],
    ['GET /users/{id}', 'export.json', 'GET /users/export'],
    ['GET /users/{id}', 'export;v=1', 'GET /users/export'],
    ['GET /users/{id}', 'export ', 'GET /users/export'],
    ['HEAD /users/{id}', 'export', 'GET /users/export'],
  ])
    expect((await send(label, id)).text, id).toContain(`another operation, ${rival}`);
  for (const [label, id] of [
    ['POST /jobs/{id}', 'urn:7'],
    ['POST /jobs/{id}:cancel', '7'],
    ['GET /users/{id}', 'ada.json'],
    ['GET /users/{id}.csv', '7'],
    ['HEAD /users/{id}', 'a/b'],
    ['GET /compare/{id}', 'main...next'],
  ])
    expect((await send(label, id)).count, id).toBe(1);
});

test("a free-form body cannot choose the request's method", async () => {
  const { call } = await setupCaller();
  const body = { kind: 'json', mediaType: 'application/json', required: true, argument: 'body', fields: [] };
  const refused = await call({ method: 'POST', body }, '{"body":{"_m\\u0065thod":"DELETE"}}');
  expect([refused.count, refused.text]).toEqual([0, expect.stringMatching(/^bad_args: "body._method"/)]);
  expect((await call({ method: 'POST', body }, { body: { data: { _method: 'x' } } })).count).toBe(1);

  const form = {
    method: 'POST',
    body: { ...body, kind: 'text', mediaType: 'application/x-www-form-urlencoded' },
  };
  expect((await call(form, { body: 'a=1&%5Fmethod=DELETE' })).text).toMatch(/^bad_args: "body._method"/);
  expect(String((await call(form, { body: 'a=1&b=_method' })).sent.body)).toBe('a=1&b=_method');
});

test('neither a value nor a redirect reaches an excluded operation', async () => {
  const back = (status) => (request, response) =>
    response.writeHead(status, { location: new URL(request.url, origin).searchParams.get('to') }).end();
  const { origin, requests } = await startService({ '/v1/back': back(302), '/v1/save': back(303) });
  const to = { parameters: [{ in: 'query', name: 'to', schema: { type: 'string' } }] };
  const type = { in: 'path', name: 'type', schema: { enum: ['diff', 'patch'] } };
  const spec = writeSpec(
    buildDocument({
      '/back': get('back', to),
      '/save': { post: { operationId: 'save', ...to } },
      '/commits/{sha}': get('commit'),
      '/commits/{sha}.{type}': get('diff', { tags: ['staff'], parameters: [type] }),
      '/keys/{id}': get('key', { tags: ['staff'] }),
      '/keys/public': get('publicKey'),
    }),
  );
  const { client } = await serve({ api: { spec, baseUrl: `${origin}/v1`, exclude: { tags: ['staff'] } } });
  const answerTo = async (name, args) => JSON.stringify((await client.call(`api_${name}`, args)).result);

  expect(await answerTo('commit', { sha: 'main.diff' })).toContain('GET /commits/{sha}.{type}');
  for (const name of ['back', 'save'])
    for (const to of ['/v1/keys/7', '/v1/%6Beys/7/', '/v1/commits/main.patch'])
      expect(await answerTo(name, { to })).toContain('which this server does not offer');
  await client.call('api_commit', { sha: 'v1.2' });
  await client.call('api_back', { to: '/v1/keys/public' });
  await client.call('api_save', { to: '/v1/unlisted' });
  expect(requests.map(({ url }) => url).filter((url) => !url.includes('?to='))).toEqual([
    '/v1/commits/v1.2',
    '/v1/keys/public',
    '/v1/unlisted',
  ]);
});
