// Each config key is declared once, as a zod schema in this folder. The declaration gives the key's TypeScript type,
// its default, its checks, whether it reloads, and its entries in gatehouse.schema.json and docs/reference/config.md.
// After you change one, run `npm run generate`.
import { z } from 'zod';
import type { KeyPath, Table } from '../table.js';
import { validate } from './values.js';

declare module 'zod' {
  /** A key gives these facts in `.meta()`. Its `description` is Markdown, in whole sentences. */
  interface GlobalMeta {
    /** This describes the default where that is no fixed value. */
    defaultText?: string;
    /** The key takes something away, so a misspelling of it is a fault and not just a warning. */
    restricts?: true;
    /** A saved change applies at once. Otherwise a server's key restarts that server, and any other needs a restart. */
    reloads?: true;
    /** The key says what a server runs or calls, so a renamed server is recognised by it. */
    isTarget?: true;
    /** The key must be written. Its reader checks that, so that the message can say where to find the value. */
    isRequired?: true;
    /** This is the Section of keys that the object holds. Typing it so would send the compiler into endless recursion. */
    section?: unknown;
    /** This object takes no keys but its own. */
    isClosed?: true;
    /** This tells editors what may be written, as a zod or JSON schema, where the key's own schema does not show it. */
    accepts?: unknown;
    /** This tells editors of a short form that is expanded before the key's own schema sees it. */
    alsoAccepts?: unknown;
  }
}

/** A section declares the keys that one object of the config holds. */
export type Section = Readonly<Record<string, z.ZodType>>;

/** These are the values of a section's keys once they are read. A key that has no default may be unset. */
export type ValuesOf<S extends Section> = {
  readonly [Key in keyof S]: z.output<S[Key]> | (S[Key] extends z.ZodDefault ? never : undefined);
};

export interface KnownKeys {
  /** Ignoring a misspelling of one of these would allow more than the operator meant to. */
  readonly restricting: readonly string[];
  readonly others: readonly string[];
}

/** Checks each key of a section, and fills in the defaults. Other keys are passed over, and a null counts as unset. */
export function readSection<S extends Section>(section: S, table: Table, path: KeyPath): ValuesOf<S> {
  return mapSection(section, (key, schema) => readValue(schema, table.get(key), [...path, key]));
}

export function readValue<T>(schema: z.ZodType<T>, value: unknown, path: KeyPath): T | undefined {
  if (value !== undefined && value !== null) return validate(schema, value, path);
  return schema instanceof z.ZodDefault ? (schema.parse(undefined) as T) : undefined;
}

export function mapSection<S extends Section>(
  section: S,
  read: (key: keyof S & string, schema: z.ZodType) => unknown,
): ValuesOf<S> {
  const values = Object.entries(section).map(([key, schema]) => [key, read(key, schema)]);
  return Object.fromEntries(values);
}

export function defaultsOf<S extends Section>(section: S): ValuesOf<S> {
  return readSection(section, new Map(), []);
}

/** Lists the keys that are declared with this mark. */
export function keysMarked(section: Section, mark: 'restricts' | 'reloads' | 'isTarget'): string[] {
  return Object.keys(section).filter((key) => section[key]?.meta()?.[mark]);
}

export function knownKeysOf(section: Section): KnownKeys {
  const restricting = keysMarked(section, 'restricts');
  return { restricting, others: Object.keys(section).filter((key) => !restricting.includes(key)) };
}
