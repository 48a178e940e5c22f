import { expect, test } from 'vitest';
import { tryParseRule } from '../../src/access/grants/rules.js';

test.each([
  ['*', { kind: 'everything' }],
  ['files:read', { kind: 'role', server: 'files', role: 'read' }],
  ['files/a:b*', { kind: 'glob', server: 'files', glob: 'a:b*' }],
  ['org/repo:all', { kind: 'role', server: 'org/repo', role: 'all' }],
  ['files', undefined],
  ['files:', undefined],
  [':read', undefined],
])('the rule %s is read as %j', (text, rule) => {
  expect(tryParseRule(text, ['files', 'org', 'org/repo'])).toStrictEqual(rule);
});
