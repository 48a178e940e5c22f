import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bodyOf, convert, convertBody, object, ref } from './convert-setup.js';

const text = { type: 'string' };

test('an inlined schema drops examples and extensions, not members named like them', () => {
  const { schema } = convertBody(object({ a: ref('Id'), example: text, 'x-b': text, $ref: text }), {
    Id: { type: 'integer', format: 'int64', example: 1, examples: [1], 'x-go-name': 'ID', xml: {} },
  });
  expect(schema).toEqual({
    type: 'object',
    properties: { a: { type: 'integer' }, example: text, 'x-b': text, ref: expect.objectContaining(text) },
    additionalProperties: false,
  });
});

test('a circular schema is checked at every depth', () => {
  const { takes, schema } = convertBody(ref('Node'), {
    Node: object(
      { id: { ...text, readOnly: true }, name: text, children: { type: 'array', items: ref('Node') } },
      { required: ['id', 'name'] },
    ),
  });
  expect(Object.keys(schema.$defs)).toEqual(['Node']);
  expect(takes({ name: 'a', children: [{ name: 'b', children: [{ name: 'c' }] }] })).toBe(true);
  expect(takes({ name: 'a', children: [{ name: 'b', children: [{ name: 3 }] }] })).toBe(false);
});

test('a parent that lists the children which extend it does not send a validator round for ever', () => {
  const { takes } = convertBody(object({ pet: ref('Pet') }), {
    Pet: object({ name: text, friend: ref('Pet') }, { required: ['name'], oneOf: [ref('Cat'), ref('Dog')] }),
    Cat: { allOf: [ref('Pet'), object({ lives: { type: 'integer' } }, { required: ['lives'] })] },
    Dog: { allOf: [ref('Pet'), object({ barks: { type: 'boolean' } }, { required: ['barks'] })] },
  });
  expect(takes({ pet: { name: 'a', lives: 9, friend: { name: 'b', barks: true } } })).toBe(true);
  expect(takes({ pet: { name: 'a', lives: 9, friend: { name: 'b' } } })).toBe(false);
});

test('allOf is merged into one schema without its read-only members', () => {
  const { schema } = convertBody(
    { allOf: [ref('Base'), object({ size: { maximum: 5 }, tag: text }, { required: ['id', 'tag'] })] },
    {
      Base: object({ id: ref('Id'), size: { type: 'integer', maximum: 9 } }, { additionalProperties: false }),
      Id: { ...text, readOnly: true },
    },
  );
  expect(schema.properties).toEqual({ size: { type: 'integer', maximum: 5 }, tag: text });
  expect(schema.required).toEqual(['tag']);
});

test('a member that an allOf part makes read-only is not required behind a reference either', () => {
  const { takes } = convertBody(object({ first: ref('Item') }), {
    Item: object({ id: { ...text, readOnly: true }, next: { allOf: [ref('Item'), { required: ['id'] }] } }),
  });
  expect(takes({ first: { next: { next: {} } } })).toBe(true);
});

test.for([
  ['a type', text],
  ['an enum', { ...text, enum: ['a'] }],
  ['an allOf', { allOf: [ref('Word')] }],
  ['a oneOf', { oneOf: [text, { type: 'boolean' }] }],
  ['a circular reference', ref('Loop')],
])('nullable admits only null beside %s', ([, schema]) => {
  const schemas = { Word: text, Loop: object({ next: ref('Loop') }) };
  const { takes } = convertBody(object({ a: { ...(schema as object), nullable: true }, b: schema }), schemas);
  expect([{ a: null }, { a: 1 }, { b: null }].map((value) => takes(value))).toEqual([true, false, false]);
});

test.for([
  [
    { minimum: 1, exclusiveMinimum: true, maximum: 3, exclusiveMaximum: false },
    { exclusiveMinimum: 1, maximum: 3 },
  ],
  [{ exclusiveMaximum: 3 }, { exclusiveMaximum: 3 }],
  [{ pattern: '^[\\w\\_\\-]+\\:$' }, { pattern: '^[\\w_\\x2d]+:$' }],
  [{ pattern: '(?i)abc' }, { description: 'Must match (?i)abc' }],
  [{ type: 'array' }, { type: 'array', items: {} }],
  [
    { type: 'array', items: text, enum: ['a'] },
    { type: 'array', items: { ...text, enum: ['a'] } },
  ],
  [
    { ...text, enum: [1, 1, true] },
    { ...text, enum: ['1', 'true'] },
  ],
  [
    { ...text, format: 'password' },
    { ...text, writeOnly: true },
  ],
  [
    { ...text, format: 'unix-time' },
    { ...text, description: 'Format: unix-time.' },
  ],
  [{ type: 'any', enum: [], required: 'yes', minLength: '1', $id: 'x', 'x-mcp-header': 'X' }, {}],
])('%j becomes %j', ([given, expected]) => {
  expect(convertBody(object({ a: given })).properties.a).toEqual(expected);
});

test('a member named as a password is write-only', () => {
  const { properties } = convertBody(object({ new_password: text, reset_password: { type: 'boolean' } }));
  expect([properties.new_password.writeOnly, properties.reset_password.writeOnly]).toEqual([true, undefined]);
});

test('a value that fits two branches of a oneOf is taken', () => {
  const { takes } = convertBody(object({ a: { oneOf: [object({ b: text }), object({ c: text })] } }));
  expect([takes({ a: { b: 'x' } }), takes({ a: 1 })]).toEqual([true, false]);
});

test("closed parts of one object take each other's members, also where some are alternatives", () => {
  const closed = (name) => object({ [name]: text }, { required: [name], additionalProperties: false });
  const { takes } = convertBody({ allOf: [{ oneOf: [closed('a'), closed('b')] }, closed('c')] });
  expect([takes({ body: { a: 'x', c: 'x' } }), takes({ body: { c: 'x' } })]).toEqual([true, false]);
});

test('a large schema that is used often is written once', () => {
  const uses = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`m${index}`, ref('Large')]));
  const { schema, takes } = convertBody(object(uses), { Large: { ...text, description: 'x'.repeat(3000) } });
  expect(JSON.stringify(schema).length).toBeLessThan(5000);
  expect([takes({ m0: 'a' }), takes({ m0: 1 })]).toEqual([true, false]);
});

test.for([
  ['members', (next) => object({ a: next, b: next, c: next })],
  ['allOf', (next) => ({ allOf: [next, next, next] })],
  ['anyOf', (next) => ({ anyOf: [next, next, next] })],
])('a reference explosion through %s is stopped at a bounded cost', ([, wrap]) => {
  const levels = Array.from({ length: 20 }, (_, at) => [
    `L${at}`,
    (wrap as (next) => object)(ref(`L${at + 1}`)),
  ]);
  const schemas = { ...Object.fromEntries(levels), L20: text };
  const post = { requestBody: bodyOf(ref('L0')) };
  const { tools, skipped } = convert({ '/a': { post, get: {} } }, { schemas });
  expect(skipped).toEqual([{ operation: 'POST /a', reason: expect.stringContaining('references multiply') }]);
  expect(tools.map(({ name }) => name)).toEqual(['get_a']);

  const many = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`/p${at}`, { post }]));
  expect(() => convert(many, { schemas })).toThrow(/multiply.*"POST \/p0".*"exclude"/);
});

test('any tangle of references gives a schema that can be checked', () => {
  const names = ['A', 'B', 'C', 'D'];
  const { schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 2 }, fc.constantFrom(...names).map(ref), tie('schema'));
    const list = fc.array(inner, { maxLength: 2 });
    const keywords = {
      type: fc.constantFrom('object', 'array', 'string'),
      nullable: fc.boolean(),
      readOnly: fc.boolean(),
      required: fc.subarray(['a', 'b']),
      properties: fc.dictionary(fc.constantFrom('a', 'b'), inner),
      items: inner,
      allOf: list,
      oneOf: list,
    };
    const some = fc.subarray(Object.keys(keywords), { maxLength: 3 });
    return {
      schema: some.chain((keys) => fc.record(Object.fromEntries(keys.map((key) => [key, keywords[key]])))),
    };
  });
  const documents = fc.record(Object.fromEntries(names.map((name) => [name, schema])));
  const check = (schemas) => {
    const { takes, body } = convertBody(ref('A'), schemas);
    for (const value of [{ a: { a: {}, b: [{}] } }, [[]], 'x', null])
      expect(takes(body.argument ? { body: value } : value)).toBeTypeOf('boolean');
  };
  fc.assert(fc.property(documents, check), { seed: 8, numRuns: 60 });
});
