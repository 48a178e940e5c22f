import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readImportCandidates } from '../../src/config/clients/import-candidates.js';
import { deferLoosening } from '../../src/config/reloading.js';
import { toPlain } from '../../src/config/table.js';
import { loadEntry, setupFolder } from './setup-folder.js';

const NOTHING = { read: [], write: [], denyRead: [], denyWrite: [], network: false, denyHosts: [] };

const VS_CODE = {
  servers: {
    confined: {
      command: 'x',
      sandboxEnabled: true,
      sandbox: { filesystem: { allowWrite: ['out'] }, network: { allowedDomains: ['*.example.com'] } },
    },
    plain: { command: 'x' },
  },
  sandbox: { filesystem: { denyRead: ['/srv/keys'] }, network: { deniedDomains: ['ads.example.com'] } },
};

test.each([
  [{}, undefined],
  [{ sandbox: false }, false],
  [{ sandbox: true }, NOTHING],
  [{ sandbox: {} }, NOTHING],
  [{ sandboxEnabled: true }, NOTHING],
  [{ sandbox: { read: ['${FOLDER}/a'], network: true } }, { ...NOTHING, read: ['/srv/a'], network: true }],
])('%j is read as the sandbox %j', (keys, sandbox) => {
  expect(loadEntry({ command: 'x', ...keys }, { FOLDER: '/srv' }).server).toHaveProperty('sandbox', sandbox);
});

test.each([
  [{ sandbox: { raed: [] } }, 'sandbox.raed: unknown key'],
  [{ sandbox: { network: ['https://example.com/'] } }, 'must be a host'],
  [{ sandbox: { denyRead: ['**/.env'] } }, 'without "*"'],
  [{ sandbox: { network: true, denyHosts: ['example.com'] } }, 'list the allowed hosts'],
  [{ sandbox: false, sandboxEnabled: true }, 'contradicts'],
  [{ sandbx: true }, 'did you mean "sandbox"'],
  [{ type: 'http', url: 'https://example.com/mcp', sandbox: true }, 'only a server with a "command"'],
])('%j is a fault that names the fix', (keys, cause) => {
  expect(loadEntry({ command: 'x', ...keys }).server).toMatchObject({
    cause: expect.stringContaining(cause),
  });
});

test("VS Code's keys make a strict sandbox, with the denials of its top level", () => {
  const { dir, load } = setupFolder({ '.vscode/mcp.json': VS_CODE });

  const [confined, plain] = load({ flags: { config: '.vscode/mcp.json' } }).servers;

  expect(confined).toHaveProperty('sandbox', {
    ...NOTHING,
    write: [join(dir, 'out')],
    denyRead: ['/srv/keys'],
    network: ['*.example.com'],
    denyHosts: ['ads.example.com'],
  });
  expect(plain).toHaveProperty('sandbox', undefined);
});

test("an imported server keeps VS Code's sandbox", () => {
  const { dir, home } = setupFolder({ '.vscode/mcp.json': VS_CODE });
  const options = { isUserFile: false, destination: home, env: { HOME: home }, cwd: home };

  const [confined] = readImportCandidates(join(dir, '.vscode/mcp.json'), options);

  expect(toPlain(confined?.entry?.get('sandbox'))).toMatchObject({
    write: [join(dir, 'out')],
    denyRead: ['/srv/keys'],
    denyHosts: ['ads.example.com'],
  });
});

test('a save that adds a sandbox applies at once, and one that removes it waits', () => {
  const [open, confined] = [{}, { sandbox: true }].map((keys) => loadEntry({ command: 'x', ...keys }).server);

  expect(deferLoosening([open], [confined], false)).toStrictEqual([confined]);
  expect(deferLoosening([confined], [open], false)).toMatchObject([{ sandbox: NOTHING }]);
});
