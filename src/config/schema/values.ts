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

export const MIB = 1024 * 1024;

export const text = z.string('must be text in quotes');

export const nonEmptyText = text.min(1, 'must not be empty');

/** Takes a whole number or a boolean as text. Other numbers are refused, because 3.10 would arrive as 3.1. */
export const looseText = z
  .preprocess(
    (value) => (Number.isSafeInteger(value) || typeof value === 'boolean' ? String(value) : value),
    text,
  )
  .meta({ accepts: { type: ['string', 'integer', 'boolean'] } });

export const trueOrFalse = z.boolean('must be true or false, without quotes');

/** Takes words such as "true" and "off" too, since a variable has no other form. */
export const looseBoolean = z
  .union([trueOrFalse, z.stringbool()], 'must be true or false')
  .meta({ accepts: { type: 'boolean' } });

export const milliseconds = wholeNumber(1, MAX_TIMER_MS);

export const count = wholeNumber(1, 1_000_000_000);

export const byteSize = wholeNumber(1, 256 * MIB);

export const table = tableOf(z.string(), z.unknown());

export const names = listOf(nonEmptyText);

export function listOf<T>(item: z.ZodType<T>): z.ZodType<readonly T[]> {
  return z.array(item, 'must be a list, such as ["one", "two"]');
}

/** Describes an object whose keys the operator chooses. */
export function tableOf<T>(key: z.ZodType<string>, value: z.ZodType<T>): z.ZodType<ReadonlyMap<string, T>> {
  return z.map(key, value, 'must be an object, such as { "key": … }');
}

/** Describes an object with known keys, all optional. Other keys are dropped, and a null counts as unset. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess(
    (value) => (isTable(value) ? Object.fromEntries([...value].filter(([, item]) => item !== null)) : value),
    z.object(shape, `must be an object, such as { "${Object.keys(shape)[0]}": … }`).partial(),
  );
}

/** Works like `fields`, for an object that is ours alone, where an unknown key can only be a mistake. */
export function closedFields<Shape extends Record<string, z.ZodType>>(shape: Shape) {
  const keys = Object.keys(shape);
  const named = keys.map((key) => `"${key}"`).join(', ');
  const key = z.string().refine((name) => keys.includes(name), `unknown key; there are ${named}`);
  return z
    .map(key, z.unknown(), `must be an object with any of ${named}`)
    .transform((value): unknown => value)
    .pipe(fields(shape))
    .meta({ section: shape, isClosed: true });
}

export function oneOf<const Choice extends string>(...choices: Choice[]) {
  return z.enum(choices, `must be ${choices.map((choice) => `"${choice}"`).join(' or ')}`);
}

export function wholeNumber(min: number, max: number) {
  const problem = `must be a whole number from ${min} to ${max}`;
  return numeric(z.int(problem).min(min, problem).max(max, problem));
}

/** Takes digits in a string too, since flags and variables have no other form. "1.000" is ambiguous, and is refused. */
export function numeric(schema: z.ZodType<number>) {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\d+(\.\d\d?)?$/.test(value.trim()) ? Number(value) : value),
    schema,
  );
}

export function parseHTTPURL(written: string, path: KeyPath): URL {
  if (!/^https?:\/\/[^/]/i.test(written) || !URL.canParse(written))
    throw new ConfigFault(path, 'must be a URL that starts with https:// or http://');
  return new URL(written);
}
