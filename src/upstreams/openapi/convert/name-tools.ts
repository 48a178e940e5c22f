import { createHash } from 'node:crypto';
import type { Listed } from './list-operations.js';

const MAX_TOOL_NAME = 128;
const MAX_ROLE_NAME = 64;
const BUILT_IN_ROLES = ['all', 'read'];

/**
 * The `operationId`, else the method and path, as in `get_pets_by_id`. Operations with one id each get
 * their method and path after it. Give all of a document's operations, so that no filter changes a name.
 */
export function nameTools(operations: readonly Listed[]): Map<Listed, string> {
  const toPlain = (id = '') => (/[A-Za-z0-9]/.test(id) ? id.replace(/[^\w-]/g, '_') : '');
  const toRoute = ({ method, path }: Listed) =>
    [method.toLowerCase(), ...path.replaceAll('{', '/by/').split(/[^A-Za-z0-9-]+/)].filter(Boolean).join('_');
  const toLong = (operation: Listed) => [toPlain(operation.id), toRoute(operation)].filter(Boolean).join('_');
  return assignNames(operations, MAX_TOOL_NAME, ({ label }) => label, [
    ({ id }) => (toPlain(id) === id ? id : ''),
    ({ id }) => toPlain(id),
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
 * never decides. Whoever is left gets their last wish with a hash of their identity.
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
    const hash = createHash('sha256').update(identify(item)).digest('hex').slice(0, length);
    return `${(rounds.at(-1)?.(item) || 'tag').slice(0, maxLength - length - 1)}_${hash}`;
  };
  for (const wish of [...rounds, withHash(6), withHash(40)]) {
    const askers = new Map<string, Item[]>();
    for (const item of items) {
      const name = names.has(item) ? '' : wish(item);
      if (name === '' || name.length > maxLength || asked.has(name)) continue;
      if (!askers.get(name)?.push(item)) askers.set(name, [item]);
    }
    for (const [name, [only, ...others]] of askers) {
      asked.add(name);
      if (only !== undefined && others.length === 0) names.set(only, name);
    }
  }
  return names;
}
