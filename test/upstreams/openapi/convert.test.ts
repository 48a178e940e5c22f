import { expect, test } from 'vitest';
import { bodyOf, convert, convertOne, object, ref } from './convert-setup.js';

const text = { type: 'string' };
const param = (place, name, rest = {}) => ({ in: place, name, schema: text, ...rest });
const namesOf = ({ tools }) =>
  Object.fromEntries(tools.map(({ name, operation }) => [`${operation.method} ${operation.path}`, name]));

const PATHS = {
  '/pets': {
    get: { operationId: 'list', tags: ['Pet Store'] },
    post: { operationId: 'pets/add', tags: ['read'] },
  },
  '/pets/{id}': { get: { tags: ['Pet Store'] }, delete: { operationId: 'pets_add', tags: ['all'] } },
  '/users': { get: { operationId: 'list', tags: ['pet-store', '用户'] } },
  '/users/': { put: {} },
  '/users.': { put: {} },
};

test('names come from the operationId or the route, whatever the order and the filters', () => {
  const names = namesOf(convert(PATHS));
  expect(names).toEqual({
    'GET /pets': 'list_get_pets',
    'POST /pets': 'pets_add_post_pets',
    'GET /pets/{id}': 'get_pets_by_id',
    'DELETE /pets/{id}': 'pets_add',
    'GET /users': 'list_get_users',
    'PUT /users/': expect.stringMatching(/^put_users_[0-9a-f]{6}$/),
    'PUT /users.': expect.stringMatching(/^put_users_[0-9a-f]{6}$/),
  });
  expect(new Set(Object.values(names)).size).toBe(7);
  expect(namesOf(convert(Object.fromEntries(Object.entries(PATHS).reverse())))).toEqual(names);
  const options = { include: { paths: ['/users'] } };
  expect(namesOf(convert(PATHS, { options }))).toEqual({ 'GET /users': 'list_get_users' });
});

test('each tag is a role that replaces no built-in one', () => {
  const entries = Object.entries(convert(PATHS).roles);
  expect(entries).toEqual([
    [expect.stringMatching(/^pet-store_[0-9a-f]{6}$/), ['list_get_pets', 'get_pets_by_id']],
    ['tag-read', ['pets_add_post_pets']],
    ['tag-all', ['pets_add']],
    ['pet-store', ['list_get_users']],
    [expect.stringMatching(/^tag_[0-9a-f]{6}$/), ['list_get_users']],
  ]);
});

test.for([
  [{ include: { tags: ['Pet Store'] } }, ['GET /pets', 'GET /pets/{id}']],
  [{ include: { operations: ['pets/add', 'get_pets_by_id'] } }, ['POST /pets', 'GET /pets/{id}']],
  [{ include: { paths: ['/pets*'] }, exclude: { operations: ['GET *'], tags: ['all'] } }, ['POST /pets']],
])('%j selects %j', ([options, expected]) => {
  const converted = convert(PATHS, { options });
  expect([Object.keys(namesOf(converted)), converted.warnings]).toEqual([expected, []]);
});

test('a filter that matches nothing still applies, with a warning', () => {
  const { tools, warnings } = convert(PATHS, {
    options: { include: { tags: ['x'] }, exclude: { paths: ['/y'] } },
  });
  expect(tools).toEqual([]);
  expect(warnings).toEqual([
    expect.stringContaining('"x" in "include.tags"'),
    expect.stringContaining('"/y" in "exclude.paths"'),
  ]);
});

test.for([
  ['get', { readOnlyHint: true, destructiveHint: false, idempotentHint: true }],
  ['post', { readOnlyHint: false, idempotentHint: false }],
  ['patch', { readOnlyHint: false, destructiveHint: true, idempotentHint: false }],
  ['delete', { readOnlyHint: false, destructiveHint: true, idempotentHint: true }],
] as const)('a %s is annotated and described by its method', ([method, annotations]) => {
  const { definition } = convertOne({ summary: 'Do it', description: 'Slowly.' }, { method });
  expect(definition.annotations).toEqual(annotations);
  expect(definition.description).toBe(`Do it\n\n${method.toUpperCase()} /things\n\nSlowly.`);
});

test('a name used in several places, or one that clients refuse, gets an argument of its own', () => {
  const parameters = [
    param('query', 'id'),
    param('path', 'id', { schema: { ...text, readOnly: true } }),
    param('query', 'filter[a]', { style: 'deepObject' }),
    param('query', 'filter_a'),
    param('query', '$top'),
    param('cookie', 'constructor'),
  ];
  const tool = convertOne({ parameters, requestBody: bodyOf(object({ id: text })) }, { path: '/a/{id}/{b}' });
  expect(
    tool.parameters.map((it) => `${it.argument}: ${it.in} ${it.name} ${it.style} ${it.explode}`),
  ).toEqual([
    'id: path id simple false',
    'b: path b simple false',
    'query_id: query id form true',
    'query_filter_a: query filter[a] deepObject true',
    'filter_a: query filter_a form true',
    'top: query $top form true',
    'cookie_constructor: cookie constructor form true',
  ]);
  expect(tool.body.fields).toMatchObject([{ argument: 'body_id', name: 'id' }]);
  expect(tool.schema.required).toEqual(['id', 'b']);
  expect(tool.properties.id).toEqual(text);
});

test('what the transport, the config or a security scheme sets is no argument', () => {
  const headers = ['Authorization', 'Host', 'Content-Type', 'x-key', 'X-Tenant', 'If-Match'];
  const { properties, security } = convertOne(
    { parameters: [...headers.map((name) => param('header', name)), param('query', 'token')] },
    {
      options: { configuredHeaders: ['x-tenant'] },
      security: [{ a: [], b: [] }, {}],
      components: {
        securitySchemes: {
          a: { type: 'apiKey', in: 'header', name: 'X-Key' },
          b: { type: 'apiKey', in: 'query', name: 'token' },
        },
      },
    },
  );
  expect(Object.keys(properties)).toEqual(['If-Match']);
  expect(security).toEqual([['a', 'b'], []]);
});

test('a query or a fragment in a path key is taken out of the path', () => {
  const tool = convertOne({ parameters: [param('path', 'text')] }, { path: '/find?kind=a&q={text}#two' });
  expect(tool).toMatchObject({
    path: '/find',
    fixedQuery: 'kind=a',
    parameters: [{ in: 'query', name: 'q' }],
  });
});

test.for([
  ['an array', { type: 'array', items: text }],
  ['an open object', object({ a: text }, { additionalProperties: text })],
  ['alternatives', { oneOf: [object({ a: text }), object({ b: text })] }],
])('a body that is %s is one argument', ([, schema]) => {
  const tool = convertOne({ requestBody: bodyOf(schema) });
  expect([tool.body.argument, tool.schema.required]).toEqual(['body', ['body']]);
});

test('an optional body needs its required members only if it is sent', () => {
  const { content } = bodyOf(object({ title: text, note: text }, { required: ['title'] }));
  const { takes } = convertOne({ requestBody: { content } });
  expect([{}, { title: 'a' }, { note: 'b' }].map((value) => takes(value))).toEqual([true, true, false]);
});

test('files and binary bodies are base64', () => {
  const file = { ...text, format: 'binary' };
  const form = object({ photo: file, more: { type: 'array', items: file }, note: text });
  const multipart = bodyOf(form, 'multipart/form-data', {
    encoding: { photo: { contentType: 'image/png' } },
  });
  const { body, properties } = convertOne({
    requestBody: { content: { ...bodyOf(form).content, ...multipart.content } },
  });
  expect(body.fields.map((it) => [it.name, it.binary, it.contentType, it.filenameArgument])).toEqual([
    ['photo', true, 'image/png', 'photo_filename'],
    ['more', true, 'application/octet-stream', 'more_filename'],
    ['note', undefined, undefined, undefined],
  ]);
  expect(properties.more.items.contentEncoding).toBe('base64');
  const raw = convertOne({ requestBody: bodyOf(file, 'image/*') });
  expect(raw.body).toMatchObject({ kind: 'binary', fileTypes: ['image/*'], argument: 'body' });
  expect(raw.properties.body.contentEncoding).toBe('base64');
});

test.for([
  ['/a', { requestBody: bodyOf({ $ref: './other.yaml#/A' }) }, 'leads out of the document'],
  ['/a', { requestBody: bodyOf(ref('Away')) }, 'leads out of the document'],
  ['/a', { requestBody: bodyOf(ref('Missing')) }, 'leads to nothing'],
  ['/a', { parameters: [ref('Self')] }, 'circle of references'],
  ['/a', { parameters: [param('header', 'a b')] }, 'cannot be the name of a header'],
  ['/a', { parameters: [param('body', 'a')] }, 'not in the path, query'],
  ['/a', 'text', 'not an object'],
  ['/a/%2e%2E/b', {}, '".." segment'],
  ['/a/{b', {}, 'stray "{"'],
  ['a', {}, 'does not start with'],
] as const)('POST %s with %j is skipped with its reason', ([path, post, reason]) => {
  const schemas = { Away: { $ref: 'other.json' }, Self: ref('Self') };
  const { tools, skipped, roles } = convert(
    { [path]: { post }, '/ok': { get: { tags: ['t'] } } },
    { schemas },
  );
  expect(skipped).toEqual([{ operation: `POST ${path}`, reason: expect.stringContaining(reason) }]);
  expect([tools.length, roles]).toEqual([1, { t: ['get_ok'] }]);
});

test("only the document's own servers are used, with their defaults filled in", () => {
  const servers = [{ url: '/{version}', variables: { version: { default: 'v2' } } }];
  const converted = convert({ '/a': { get: { servers: [{ url: '/other' }] } } }, { servers });
  expect(converted).toMatchObject({ servers: ['/v2'], warnings: [expect.stringContaining('"get_a"')] });
});
