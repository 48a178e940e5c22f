import { z } from 'zod';
import type { CommonServerConfig } from './config.js';
import { listOf, nonEmptyText, tableOf, text, validate } from './schema/values.js';
import type { KeyPath, Table } from './table.js';

const roleName = text
  .regex(/^[\w-]+$/, 'is not a role name; use letters, digits, _ and -')
  .refine((name) => name !== 'all', 'always means everything; give this role another name');

const family = z.string().regex(/^(tools|prompts|resources)$/, 'must be "tools", "prompts" or "resources"');

/** A bare list is for tools alone, so that a glob written for them never opens a prompt or a resource. */
const role = z.preprocess(
  (value) => (Array.isArray(value) ? new Map([['tools', value]]) : value),
  z.map(family, listOf(nonEmptyText), 'must be a list, such as ["list_*"], or an object of such lists'),
);

export function readRoles(entry: Table, path: KeyPath): Pick<CommonServerConfig, 'roles' | 'itemRoles'> {
  const given = [...validate(tableOf(roleName, role), entry.get('roles') ?? new Map(), [...path, 'roles'])];
  const withItems = given.filter(([, globs]) => globs.has('prompts') || globs.has('resources'));
  return {
    roles: new Map(given.map(([name, globs]) => [name, globs.get('tools') ?? []])),
    itemRoles: new Map(
      withItems.map(([name, globs]) => [
        name,
        { prompts: globs.get('prompts') ?? [], resources: globs.get('resources') ?? [] },
      ]),
    ),
  };
}
