import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../src/cli/commands/check.js';
import { setupFolder } from './setup-folder.js';

const setup = (api) => setupFolder({ 'gatehouse.json': { mcpServers: { api } } });

test('an entry with "spec" is read as an OpenAPI server', () => {
  const overrides = { listPets: { name: 'pets' } };
  const { dir, load } = setup({
    spec: 'a.yaml',
    baseUrl: 'http://h/v1/',
    include: { tags: ['a'] },
    overrides,
  });

  expect(load().servers[0]).toMatchObject({
    kind: 'openapi',
    spec: { file: join(dir, 'a.yaml') },
    baseUrl: 'http://h/v1',
    include: { tags: ['a'], paths: [], operations: [] },
    overrides: new Map(Object.entries(overrides)),
  });
});

test.each([
  [{ spec: 'ftp://h/a' }, 'spec: must be a URL that starts with'],
  [{ baseUrl: 'http://u:p@h' }, 'baseUrl: must hold no user or password'],
  [{ baseUrl: 'http://h?key=1' }, 'baseUrl: must have no query'],
  [{ include: {} }, 'include: names nothing'],
  [{ exclude: { tag: ['admin'] } }, 'exclude.tag: unknown key; there are "tags"'],
  [{ exclude: ['admin'] }, 'exclude: must be an object with any of "tags"'],
  [{ exlude: {} }, 'exlude: unknown key; did you mean "exclude"?'],
  [{ credentials: { key: 'a\nb' } }, 'credentials.key: holds a line break'],
  [{ credentials: { login: { password: 'p' } } }, 'credentials.login: has no "username"'],
  [{ overrides: { a: { name: 'two words' } } }, 'overrides.a.name: is not a tool name'],
])('%j is a fault', (entry, cause) => {
  expect(setup({ spec: 'a.yaml', ...entry }).load().servers[0]).toMatchObject({
    kind: 'broken',
    cause: expect.stringContaining(`mcpServers.api.${cause}`),
  });
});

test('check shows no secret', () => {
  const { load } = setup({
    spec: 'http://h/a.json?k=hunter1',
    headers: { 'X-Key': 'hunter2' },
    credentials: { key: 'hunter3', login: { username: 'me', password: 'hunter4' } },
  });
  const lines = [];
  const say = (line) => void lines.push(line);

  check(load(), {}, { say, warn: say, log: say, flush() {} });

  expect(lines).toContain('  credentials: {"key":"***","login":"***"}');
  expect(lines.join()).not.toContain('hunter');
});
