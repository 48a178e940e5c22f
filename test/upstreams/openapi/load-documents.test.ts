import { truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadDocument } from '../../../src/upstreams/openapi/load/loader.js';
import { setupFolder } from '../../harness/gateway.js';
import { buildDocument, get, serve, startService, writeSpec } from './load-setup.js';

const ALIAS_BOMB = Array.from({ length: 12 }, (_, level) => {
  const item = level === 0 ? 'lol' : `*a${level - 1}`;
  return `a${level}: &a${level} [${Array(9).fill(item)}]`;
}).join('\n');

const SWAGGER = `
swagger: 2.0
x-ok: &ok { responses: { 200: { description: ok } } }
definitions:
  Pet: { type: object, required: [name], properties: { name: { type: string }, born: { type: string, default: 2020-01-02 } } }
parameters:
  pet: { in: body, name: pet, required: true, schema: { $ref: '#/definitions/Pet' } }
  colours: { in: formData, name: colours, type: array, items: { type: string, enum: [red, tan] }, collectionFormat: pipes }
securityDefinitions: { login: { type: basic } }
security: [{ login: [] }]
paths:
  /pets:
    x-owner: shop
    post: { <<: *ok, operationId: addPet, parameters: [{ $ref: '#/parameters/pet' }] }
    put: { <<: *ok, operationId: malformed, parameters: [{ name: nowhere }] }
  /pets/{id}:
    parameters: [{ in: path, name: id, type: integer, required: true }]
    post:
      <<: *ok
      operationId: paintPet
      parameters:
        - $ref: '#/parameters/colours'
        - { in: formData, name: coats, type: integer, maximum: 3 }
        - { in: query, name: parts, type: array, items: { type: string }, collectionFormat: tsv }
`;

async function load(text, job = {}) {
  const defaults = { label: 'api.yaml', baseUrl: 'http://api.test', configuredHeaders: [] };
  return loadDocument(Buffer.from(text), { ...defaults, ...job } as never);
}

test.each([
  ['{\n  "openapi": "3.0.0"\n  "paths": {}\n}', 'api.yaml:3:3: not valid JSON (comma expected)'],
  ['openapi: 3.0.0\npaths:\n  /a: 1\n /b: 2', 'api.yaml:4:2: not valid YAML'],
  [' \n', 'api.yaml is empty'],
  ['<!doctype html>', 'api.yaml is a web page'],
  ['[1]', 'has no "openapi" or "swagger" key'],
  ['openapi: 4.0.0', 'openapi: version "4.0.0" is not supported'],
  ['openapi: 3.1.0\npaths: []', 'api.yaml: paths: must be an object'],
  [Buffer.from([0x61, 0xff]), 'is not UTF-8'],
  [`openapi: 3.0.0\n${ALIAS_BOMB}`, /api.yaml: a\d+.\d: aliases would add more than 16 MiB/],
  [`a: &a ${'x'.repeat(100_000)}\nb: [${Array(200).fill('*a')}]`, 'aliases would add more than 16 MiB'],
  ['openapi: 3.0.0\na: &a { b: *a }', 'a.b: this alias contains itself'],
])('unreadable document %# is refused with its place', async (text, cause) => {
  await expect(load(text)).rejects.toThrow(cause);
});

test.each([
  [undefined, 'http://api.test:81'],
  ['/v2/', 'http://api.test:81/v2'],
  ['v2', 'http://api.test:81/docs/v2'],
  ['http://api.test:81/v3', 'http://api.test:81/v3'],
  ['http://api.test:82', undefined],
  ['https://api.test:81', undefined],
  ['//other.test', undefined],
])("the document's server %s counts only on its own origin", async (url, expected) => {
  const text = JSON.stringify(buildDocument({}, { servers: url && [{ url }] }));

  const loading = load(text, { baseUrl: undefined, specURL: 'http://api.test:81/docs/api.json' });

  if (expected) expect((await loading).baseUrl).toBe(expected);
  else await expect(loading).rejects.toThrow('set "baseUrl"');
  await expect(load(text, { baseUrl: undefined })).rejects.toThrow('set "baseUrl"');
  expect((await load(text)).baseUrl).toBe('http://api.test');
});

test('a Swagger 2.0 document in YAML is served beside bad documents that fail alone', async () => {
  const { origin: baseUrl, requests } = await startService();
  const huge = writeSpec('');
  truncateSync(huge, 50 * 2 ** 20 + 1);
  const { gateway, client } = await serve({
    pets: { spec: writeSpec(SWAGGER), baseUrl, credentials: { login: { username: 'a', password: 'b' } } },
    bomb: { spec: writeSpec(ALIAS_BOMB), baseUrl },
    huge: { spec: huge, baseUrl },
    gone: { spec: join(dirname(huge), 'none.json'), baseUrl },
  });

  const tools = await client.listTools();
  await client.call('pets_addPet', { name: 'Rex' });
  await client.call('pets_paintPet', { id: 7, colours: ['red', 'tan'], parts: ['a', 'b'] });

  expect(tools.map(({ name }) => name)).toStrictEqual(['pets_addPet', 'pets_paintPet']);
  expect(tools[0].inputSchema.properties.born.default).toBe('2020-01-02');
  expect(tools[1].inputSchema.properties).toMatchObject({
    colours: { items: { enum: ['red', 'tan'] } },
    coats: { maximum: 3 },
  });
  expect(requests).toMatchObject([
    { url: '/pets', body: '{"name":"Rex"}', headers: { authorization: 'Basic YTpi' } },
    { url: '/pets/7?parts=a%09b', body: expect.stringMatching(/^colours=red(\||%7C)tan$/) },
  ]);
  await expect.poll(() => gateway.stderr).toMatch(/"bomb": .*aliases would add/);
  await expect.poll(() => gateway.stderr).toMatch(/"huge": .*larger than 50 MiB/);
  await expect.poll(() => gateway.stderr).toMatch(/"gone": .*does not exist/);
});

test('a malformed Swagger operation is skipped with its reason, unless it is excluded', async () => {
  expect((await load(SWAGGER)).skipped).toStrictEqual([
    { operation: 'PUT /pets', reason: expect.stringContaining('must have an "in"') },
  ]);
  expect((await load(SWAGGER, { exclude: { operations: ['malformed'] } })).skipped).toStrictEqual([]);
});

test('a load that takes too long is ended', async () => {
  const { gateway } = await serve({
    slow: { spec: writeSpec(buildDocument()), baseUrl: 'http://api.test', startupTimeoutMs: 20 },
  });

  await expect.poll(() => gateway.stderr).toMatch(/"slow": .*within 0.02 s/);
});

test('no reference reads a file or a URL', async () => {
  const parameter = { name: 'q', in: 'query', schema: { type: 'string' } };
  const service = await startService({ '/q.json': (_, response) => response.end(JSON.stringify(parameter)) });
  const paths = {
    '/pets': get('listPets'),
    '/file': get('file', { parameters: [{ $ref: writeSpec(parameter) }] }),
    '/host': get('host', { parameters: [{ $ref: `${service.origin}/q.json` }] }),
  };
  const pets = { spec: writeSpec(buildDocument(paths)), baseUrl: service.origin, credentials: { typo: 'k' } };

  const { stdout } = await setupFolder({ config: { mcpServers: { pets } } }).run('doctor', '--json');

  const messages = Object.fromEntries(JSON.parse(stdout).map(({ id, message }) => [id, message]));
  expect(messages).toMatchObject({
    'server:pets': expect.stringMatching(/ready: OpenAPI 3.0.3 #[\da-f]{16}; 1 tool$/),
    'skipped:pets:GET /file': expect.stringContaining('out of the document'),
    'skipped:pets:GET /host': expect.stringContaining('out of the document'),
    'document:pets:1': expect.stringContaining('The credential "typo" is not sent'),
  });
  expect(service.requests).toStrictEqual([]);
});
