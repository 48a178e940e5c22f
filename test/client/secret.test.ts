import { expect, test } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { secret, sensitive } from '../../src/client/index.js';

const toJSON = (schema) => JSON.parse(JSON.stringify(z.toJSONSchema(schema)));

const account = (mark = (schema) => schema) =>
  z
    .object({
      name: z.string(),
      key: mark(z.string().min(3).describe('The key')),
      logins: z.array(z.object({ user: z.string(), password: mark(z.string()) }).describe('One')).optional(),
      auth: z.union([z.object({ pin: mark(z.number()) }), z.object({ none: z.boolean() })]),
    })
    .refine(({ name }) => name !== 'root');
const PATHS = ['key', 'logins.password', 'auth.pin'];
const MARKED = toJSON(account((schema) => schema.meta({ writeOnly: true })));

test('secret gives a copy whose mark outlasts later refinements', () => {
  const plain = z.string().describe('A key');
  expect(toJSON(secret(plain).min(3).optional())).toMatchObject({ writeOnly: true, description: 'A key' });
  expect(toJSON(plain).writeOnly).toBeUndefined();
  expect(secret(Object.freeze({ type: 'string' }))).toEqual({ type: 'string', writeOnly: true });
});

test('sensitive marks only the given paths in every kind of schema', () => {
  const schema = account();
  const json = z.toJSONSchema(schema);
  expect(toJSON(sensitive(schema, PATHS))).toEqual(MARKED);
  expect(toJSON(z.object(sensitive(schema.shape, PATHS)))).toEqual(MARKED);
  expect(sensitive(json, PATHS)).toEqual(MARKED);
  expect(JSON.stringify([toJSON(schema), json])).not.toContain('writeOnly');
  const accepts = (name) =>
    sensitive(schema, PATHS).safeParse({ name, key: 'abc', auth: { pin: 1 } }).success;
  expect([accepts('ada'), accepts('root')]).toEqual([true, false]);
});

test('a mark that would have no effect throws', () => {
  for (const schema of [account(), account().shape, toJSON(account())])
    expect(() => sensitive(schema, ['logins.pasword'])).toThrow('no field "logins.pasword"');
  expect(() => secret(account().shape)).toThrow('use sensitive()');
  for (const schema of [z3.string(), mini.string()])
    expect(() => secret(schema)).toThrow('only a zod 4 schema or a JSON Schema');
});
