import { expect, test } from 'vitest';
import { RoleMatcher } from '../../src/gateway/catalog/role-matcher.js';
import { readDeclaredRoles } from '../../src/upstreams/declared-roles.js';

test.each([
  ['tools', 'notes.read', ['notes.read'], ['notesXread', 'Notes.read']],
  ['tools', 'find_*', ['find_', 'find_user'], ['refind_user', 'find_a\nb']],
  ['tools', 'find_.*', ['find_', 'find_user'], ['refind_user']],
  ['tools', 'add|remove', ['add', 'remove'], ['add_all', 'unremove', 'add\n']],
  ['prompts', '*_v\\d{1,2}', ['a_v12'], ['a_v123']],
  ['tools', 'a\\*[*]', ['a**'], ['ab*', 'a*.']],
  ['tools', '\\Qa.\\u0041', ['QaxA'], ['a.A']],
  ['tools', '(a+)+b', ['aab'], ['a'.repeat(100)]],
  ['resources', 'notes://a.b/c d', ['notes://a.b/c d'], ['notes://aXb/c d']],
  ['resources', 'notes://drafts/*', ['notes://drafts/7', 'notes://drafts/{id}'], ['notes://final/7']],
] as const)('the %s pattern %s', async (family, pattern, covered, others) => {
  const matcher = new RoleMatcher((await readDeclaredRoles({ one: { [family]: [pattern] } })).roles);

  const found = [...covered, ...others].filter((name) =>
    matcher.match(family, name, { steps: 1e6 }).has('one'),
  );

  expect(found).toStrictEqual(covered);
});

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const rolesOf = (count, make) => Object.fromEntries(many(count, (index) => [`r${index}`, make(index)]));

test.each([
  [[], 'must be an object'],
  [{ Admin: [] }, 'role name "Admin" is not allowed'],
  [{ 'a\n': [] }, 'is not allowed'],
  [{ ['a'.repeat(65)]: [] }, 'is not allowed'],
  [{ all: [] }, 'built in'],
  [{ a: 'x' }, 'must be a list'],
  [{ a: { tool: [] } }, 'has the key "tool"'],
  [{ a: [1] }, 'list of strings'],
  [{ a: ['x'.repeat(129)] }, 'over 128'],
  [{ a: many(65, String) }, 'at most 64'],
  [{ a: ['('] }, 'does not compile'],
  [{ a: ['a)|(b'] }, 'does not compile'],
  [{ a: ['(?i)a'] }, 'does not compile'],
  [{ a: ['(?!wipe).*'] }, 'lookarounds'],
  [{ a: [`(${'ab'.repeat(50)}){1000}`] }, 'repeats written out'],
  [rolesOf(257, () => []), 'at most 256 roles'],
  [rolesOf(65, () => many(64, String)), 'at most 4096 patterns'],
  [rolesOf(5, (role) => many(64, (index) => `${role}|${index}`)), 'at most 256 regular'],
])('faulty declaration %# is refused with its cause', async (roles, fault) => {
  expect((await readDeclaredRoles(roles)).fault).toContain(fault);
});

test('a declaration at the limits of the wire is taken', async () => {
  const patterns = many(64, (index) => `${index}|`.padEnd(128, 'x'));

  expect((await readDeclaredRoles({ ['a'.repeat(64)]: patterns })).roles[0].tools).toStrictEqual(patterns);
});
