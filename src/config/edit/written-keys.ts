// This module replaces the keys that an entry has written out with references to secrets.
import { findInArgument, findInURL, findInValue, type NamedSecret } from '../secrets.js';
import { URL_KEYS } from '../servers/translation.js';
import { isTable, mapStrings, type Table } from '../table.js';
import { braceLastWord, toConstantCase } from '../variables.js';

/** This maps each secret's name that is taken to its value, if that is known. */
export type KnownSecrets = ReadonlyMap<string, string | undefined>;

const VALUE_TABLES = ['env', 'headers', 'http_headers'];
const SECRET_FIELD = /^(client_?secret|password)$/i;

/** Returns the entry with references, and the values that must be stored for them. No known secret changes. */
export function extractKeys(
  server: string,
  written: Table,
  known: KnownSecrets,
): { entry: Table; keys: Map<string, string> } {
  const keys = new Map<string, string>();

  function refer({ name, value }: NamedSecret): string {
    const [prefix, own] = [toConstantCase(server), toConstantCase(name)];
    const base = (own.startsWith(`${prefix}_`) ? own : `${prefix}_${own}`).slice(0, 100);
    const isTaken = (id: string) => [known, keys].some((names) => names.has(id) && names.get(id) !== value);
    let id = base;
    for (let number = 2; isTaken(id); number++) id = `${base}_${number}`;
    keys.set(id, value);
    return `\${secret:${id}}`;
  }

  function replace(text: unknown, find: (text: string) => NamedSecret[]): unknown {
    // A value that has a variable is not written out.
    if (typeof text !== 'string' || braceLastWord(text).includes('${')) return text;
    const places = find(text).map((key) => ({ key, start: locate(text, key.value) }));
    let [result, from] = ['', 0];
    for (const { key, start } of places.sort(
      (a, b) => a.start - b.start || b.key.value.length - a.key.value.length,
    )) {
      if (start < from) continue;
      result += text.slice(from, start) + refer(key);
      from = start + key.value.length;
    }
    return result + text.slice(from);
  }

  const replaceWhole = (name: string, text: unknown) =>
    replace(text, (value) => (value.trim() ? [{ name, value }] : []));
  const replaceFields = (table: unknown) =>
    mapTable(table, (item, name) => (SECRET_FIELD.test(name) ? replaceWhole(name, item) : item));
  const replaceArguments = (args: readonly unknown[]) =>
    args.map((arg, index) => replace(arg, () => findInArgument(args.map(String), index)));

  const entry = mapTable(written, (value, key) => {
    if (VALUE_TABLES.includes(key))
      return mapTable(value, (item, name) => replace(item, (text) => findInValue(name, text)));
    if (URL_KEYS.includes(key)) return replace(value, findInURL);
    if (key === 'args' && Array.isArray(value)) return replaceArguments(value);
    if (key === 'command' && typeof value === 'string') return replaceArguments(value.split(' ')).join(' ');
    if (key === 'credentials')
      return mapTable(value, (item, name) =>
        isTable(item) ? replaceFields(item) : replaceWhole(name, item),
      );
    return key === 'oauth' || key === 'auth' ? replaceFields(value) : value;
  });
  return { entry, keys };
}

/** Undoes `extractKeys`, so that an entry can be compared with one that has its keys written out. */
export function insertKeys(entry: Table, known: KnownSecrets): Table {
  const insert = (text: string) =>
    text.replace(/\$\{secret:([\w.-]+)\}/g, (reference, name) => known.get(name) ?? reference);
  return mapTable(entry, (value) => mapStrings(value, insert));
}

/** A password in a URL is often the name of its user or database too. */
function locate(text: string, value: string): number {
  const password = text.indexOf(`:${value}@`);
  return password === -1 ? text.lastIndexOf(value) : password + 1;
}

function mapTable<T>(table: T, change: (item: unknown, key: string) => unknown): T | Table {
  return isTable(table) ? new Map([...table].map(([key, item]) => [key, change(item, key)])) : table;
}
