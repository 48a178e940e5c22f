// The names of tools, roles and arguments. They do not depend on the order of the document.
import { hash } from 'node:crypto';
import type { ListedOperation } from './operations.js';

const MAX_TOOL_NAME = 128;
const MAX_ROLE_NAME = 64;
const BUILT_IN_ROLES = ['all', 'read'];

/**
 * The `operationId`, else the method and path, as in `get_pets_by_id`. Operations with one id each get
 * their method and path after it. Give all of a document's operations, so that no filter changes a name.
 */
export function nameTools(operations: readonly ListedOperation[]): Map<ListedOperation, string> {
  const toToolName = (id = '') => (/[A-Za-z0-9]/.test(id) ? id.replace(/[^\w-]/g, '_') : '');
  const toRoute = ({ method, path }: ListedOperation) =>
    [method.toLowerCase(), ...path.replaceAll('{', '/by/').split(/[^A-Za-z0-9-]+/)].filter(Boolean).join('_');
  const toLong = (operation: ListedOperation) =>
    [toToolName(operation.id), toRoute(operation)].filter(Boolean).join('_');
  return assignNames(operations, MAX_TOOL_NAME, ({ label }) => label, [
    ({ id }) => (toToolName(id) === id ? id : ''),
    ({ id }) => toToolName(id),
    toLong,
  ]);
}

/** Two tags never share a role, since a grant of one would then cover the other. */
export function nameRoles(tags: readonly string[]): Map<string, string> {
  const toRole = (tag: string) => {
    const words = tag
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .split(/[^a-z0-9_-]+/);
    const name = words.filter(Boolean).join('-');
    return BUILT_IN_ROLES.includes(name) ? `tag-${name}` : name;
  };
  return assignNames(tags, MAX_ROLE_NAME, (tag) => tag, [(tag) => (toRole(tag) === tag ? tag : ''), toRole]);
}

/**
 * Each round gives a name to those who alone ask for it. A name that two ask for goes to nobody, so order
 * never decides. An item that is left gets its last proposal with a hash of its identity.
 */
function assignNames<Item>(
  items: readonly Item[],
  maxLength: number,
  identify: (item: Item) => string,
  rounds: readonly ((item: Item) => string)[],
): Map<Item, string> {
  const names = new Map<Item, string>();
  const asked = new Set<string>();
  const withHash = (length: number) => (item: Item) => {
    const suffix = hash('sha256', identify(item)).slice(0, length);
    return `${(rounds.at(-1)?.(item) || 'tag').slice(0, maxLength - length - 1)}_${suffix}`;
  };
  for (const propose of [...rounds, withHash(6), withHash(40)]) {
    const candidates = new Map<string, Item[]>();
    for (const item of items) {
      const name = names.has(item) ? '' : propose(item);
      if (name === '' || name.length > maxLength || asked.has(name)) continue;
      if (!candidates.get(name)?.push(item)) candidates.set(name, [item]);
    }
    for (const [name, [only, ...others]] of candidates) {
      asked.add(name);
      if (only !== undefined && others.length === 0) names.set(only, name);
    }
  }
  return names;
}

export interface NameRequest {
  readonly name: string;
  /** Where the value goes, which tells apart two of one name. */
  readonly place: string;
}

const MAX_ARGUMENT_NAME = 64;
const PLACES = ['path', 'query', 'header', 'cookie', 'body', 'file'];

/**
 * Gives each argument a distinct name that every client accepts. Of two with one name, the one earlier in the
 * request keeps it, and the other is `query_name` or `body_name`.
 */
export function nameArguments(requests: readonly NameRequest[]): string[] {
  const names: string[] = [];
  const taken = new Set<string>();
  const order = requests
    .map((request, index) => ({ ...request, index, plain: toArgumentName(request.name) }))
    .sort((a, b) => PLACES.indexOf(a.place) - PLACES.indexOf(b.place) || (a.name < b.name ? -1 : 1));
  const offer = (index: number, name: string) => {
    // Every object seems to have a `constructor`, so a validator could not tell whether it was given.
    if (names[index] !== undefined || name === '' || taken.has(name) || name in Object.prototype) return;
    names[index] = name;
    taken.add(name);
  };
  for (const { index, name, plain, place } of order)
    if (plain === name && place !== 'file') offer(index, name);
  for (const { index, plain } of order) offer(index, plain);
  for (const { index, plain, place } of order) {
    const placed = plain ? `${place}_${plain}` : place;
    offer(index, placed.slice(0, MAX_ARGUMENT_NAME));
    // Starts past the names that are taken, so that many alike cost no more than few.
    for (let count = taken.size; names[index] === undefined; count++)
      offer(index, `${placed.slice(0, MAX_ARGUMENT_NAME - 8)}_${count}`);
  }
  return names;
}

function toArgumentName(name: string): string {
  const words = name.split(/[^\w.-]+/).filter(Boolean);
  return words.join('_').slice(0, MAX_ARGUMENT_NAME);
}
