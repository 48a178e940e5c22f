import { expect, test } from 'vitest';
import { hasSecrets, maskBody, maskResult } from '../../src/audit/masking.js';
import { showJSON } from '../../src/mcp/show-json.js';

const SECRET = { writeOnly: true };
const X = '‹redacted›';
const mask = (inputSchema, value) =>
  JSON.parse(maskBody([JSON.stringify({ inputSchema })], 'inputSchema', JSON.stringify(value)) ?? 'null');

test.each([
  ['a property', { properties: { a: SECRET } }, { a: { deep: 1 }, b: 2 }, { a: X, b: 2 }],
  [
    'items',
    { properties: { a: { items: { properties: { k: SECRET } } } } },
    { a: [{ k: 1, v: 2 }] },
    { a: [{ k: X, v: 2 }] },
  ],
  ['a tuple', { properties: { a: { prefixItems: [{}, SECRET] } } }, { a: [1, 2] }, { a: [X, X] }],
  [
    'a reference',
    { properties: { a: { $ref: '#/$defs/s~1t' } }, $defs: { 's/t': SECRET } },
    { a: 1 },
    { a: X },
  ],
  [
    'any branch',
    { anyOf: [{}, { allOf: [{ oneOf: [{ properties: { a: SECRET } }] }] }] },
    { a: 1, b: 2 },
    { a: X, b: 2 },
  ],
  ['other keys', { properties: { a: {} }, additionalProperties: SECRET }, { a: 1, b: 2 }, { a: 1, b: X }],
  ['a pattern', { patternProperties: { '^k': SECRET } }, { key: 1 }, { key: X }],
  [
    'a cycle without a secret',
    { properties: { a: SECRET, t: { $ref: '#/$defs/t' } }, $defs: { t: { items: { $ref: '#/$defs/t' } } } },
    { a: 1, t: [[1]] },
    { a: X, t: [[1]] },
  ],
])('a mark is found through %s', (_, schema, value, masked) => {
  expect(mask(schema, value)).toStrictEqual(masked);
});

test.each([
  { properties: { a: { $ref: 'https://example.com/s.json' } } },
  { properties: { a: { $ref: '#/nowhere' } } },
  { properties: { a: { $id: 'a' } } },
  { properties: { a: { $anchor: 'a' } } },
  { properties: { a: { $dynamicRef: '#a' } } },
  { properties: { key: SECRET, next: { $ref: '#' } } },
])('nothing is shown under %j', (schema) => {
  expect(mask(schema, { a: 1 })).toBeNull();
  expect(hasSecrets([JSON.stringify({ inputSchema: schema })])).toBe(true);
});

test('masking hides exactly the values that any definition marks on that side', () => {
  const definitions = [
    '{"inputSchema":{}}',
    JSON.stringify({
      inputSchema: { properties: { a: SECRET } },
      outputSchema: { properties: { n: SECRET } },
    }),
  ];
  expect(maskBody(definitions, 'inputSchema', '{"a":1,"n":9007199254740993}')).toBe(
    `{"a":"${X}","n":9007199254740993}`,
  );
  expect(maskBody(definitions, 'outputSchema', '{"a":1,"n":2}')).toBe(`{"a":1,"n":"${X}"}`);
});

test('arguments are shown with nothing invisible, nothing disguised and no number rounded', () => {
  expect(showJSON('{"a":"\\u0072m\u202e\u00a0\u{e0041}é \\n","b":[9007199254740993,{}]}')).toBe(
    '{\n  "a": "rm\\u202e\\u00a0\\udb40\\udc41é \\n",\n  "b": [\n    9007199254740993,\n    {}\n  ]\n}',
  );
});

test('a secret is masked in a result that also has a string of millions of escapes', () => {
  const definitions = [JSON.stringify({ inputSchema: { properties: { key: SECRET } } })];
  const result = JSON.stringify({ lines: '\n'.repeat(7_000_000), echo: 'hunter2-hunter2', size: -1.5e3 });

  const { lines, ...rest } = JSON.parse(maskResult(definitions, '{"key":"hunter2-hunter2"}', result));

  expect([lines.length, rest]).toStrictEqual([7_000_000, { echo: X, size: -1500 }]);
});
