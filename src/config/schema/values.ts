// These schemas describe the kinds of value that a key can hold. Each says how to mend a wrong value.
import { z } from 'zod';
import { ConfigFault } from '../faults.js';
import { isTable, type KeyPath } from '../table.js';

/** Throws the first fault. No message repeats the value, which may be a secret. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, path: KeyPath): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new ConfigFault([...path, ...(issue?.path ?? [])], issue?.message ?? 'is not valid');
}

/** Node runs a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export const text = z.string('must be text in quotes');

export const nonEmptyText = text.min(1, 'must not be empty');

export const trueOrFalse = z.boolean('must be true or false, without quotes');

/** Words count too, since variables have no other form. */
export const looseBoolean = z.union([trueOrFalse, z.stringbool()], 'must be true or false');

// Other numbers are refused because they would not survive the trip: 3.10 would arrive as 3.1.
export const looseText = z.preprocess(
  (value) => (Number.isSafeInteger(value) || typeof value === 'boolean' ? String(value) : value),
  text,
);

export const table = z.map(z.string(), z.unknown(), 'must be an object, such as { "key": … }');

export function listOf<T>(item: z.ZodType<T>) {
  return z.array(item, 'must be a list, such as ["one", "two"]');
}

export function tableOf<T>(key: z.ZodType<string>, value: z.ZodType<T>) {
  return z.map(key, value, 'must be an object, such as { "key": … }');
}

/** A table with known keys, all optional. Other keys are dropped, and a null counts as absent. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess(
    (value) => (isTable(value) ? Object.fromEntries([...value].filter(([, item]) => item !== null)) : value),
    z.object(shape, `must be an object, such as { "${Object.keys(shape)[0]}": … }`).partial(),
  );
}

/** Like `fields`, for a table that is ours alone, where an unknown key can only be a slip. */
export function closedFields<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape);
  const named = keys.map((key) => `"${key}"`).join(', ');
  const key = z.string().refine((name) => keys.includes(name), `unknown key; there are ${named}`);
  return z
    .map(key, z.unknown(), `must be an object with any of ${named}`)
    .transform((value): unknown => value)
    .pipe(fields(shape));
}

export function oneOf<const Choice extends string>(...choices: Choice[]) {
  return z.enum(choices, `must be ${choices.map((choice) => `"${choice}"`).join(' or ')}`);
}

export function wholeNumber(min: number, max: number) {
  const problem = `must be a whole number from ${min} to ${max}`;
  return numeric(z.int(problem).min(min, problem).max(max, problem));
}

/** Digits in a string count too, since flags and variables have no other form. "1.000" is ambiguous, and does not. */
export function numeric(schema: z.ZodType<number>) {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\d+(\.\d\d?)?$/.test(value.trim()) ? Number(value) : value),
    schema,
  );
}
