import { expect, test } from 'vitest';
import { loadEntry, setupFolder } from './setup-folder.js';

const KINDS = [
  { command: 'x' },
  { url: 'https://example.com/mcp' },
  { spec: 'api.yaml' },
  { type: 'atc' },
  { type: 'tunnel' },
];

test.each([
  [{ network: false }, /network: restricts nothing here; set "sandbox"/],
  [{ readOnly: true }, /readOnly: restricts nothing here; set "ask": \["@writes"\]/],
  [{ read_only: 'true' }, /read_only: .*@writes/],
  [{ deny: ['wipe'] }, /deny: restricts nothing here; list those tools under "hide"/],
  [{ hiddenTools: ['wipe'] }, /hiddenTools: .*"hide"/],
  [{ toolBlacklist: ['wipe'] }, /toolBlacklist: .*"hide"/],
  [{ requireApproval: 'always' }, /requireApproval: .*"ask"/],
  [{ allowedDirectories: [] }, /allowedDirectories: .*"only"/],
  [{ allowWrites: false }, /allowWrites: /],
  [{ env: { sandbox: true } }, /env\.sandbox: restricts nothing inside/],
  [{ permissions: { deny: ['wipe'] } }, /permissions: /],
  [{ options: { readOnly: true } }, /options\.readOnly: /],
  [{ pinned: true }, /pinned: .*"pin"/],
  [{ isActive: false }, /isActive: /],
  [{ oauth: { hide: ['wipe'] } }, /oauth\.hide: /],
  [{ env: { pin: 'hold' } }, /env\.pin: restricts nothing inside "env"; move it up/],
  [{ roles: { ask: ['wipe'] } }, /roles\.ask: restricts nothing inside "roles"/],
  [{ tools: { deny: ['wipe'] } }, /tools\.deny: must be the settings of one tool/],
  [{ tools: { wipe: { disabled: true } } }, /tools\.wipe\.disabled: /],
  [{ tools: { wipe: { enabled: 'false' } } }, /tools\.wipe\.enabled: must be true or false/],
])('%j is a fault of every kind of entry, which names the fix', (keys, cause) => {
  for (const kind of KINDS)
    expect(loadEntry({ ...kind, ...keys }).server).toMatchObject({
      kind: 'broken',
      cause: expect.stringMatching(cause),
    });
});

test.each([[{ exclude: { operations: ['wipe'] } }], [{ principals: { a: 'b' } }]])(
  "%j, another kind's restriction, is a fault",
  (keys) => {
    expect(loadEntry({ command: 'x', ...keys }).server).toMatchObject({ kind: 'broken' });
  },
);

test('a key that restricts nothing, by its name or by its value, passes', () => {
  const { server } = loadEntry({
    command: 'x',
    ...{ network: true, readOnly: false, deny: [], sandbox: false, requireApproval: 'never' },
    ...{ autoApprove: ['read'], alwaysAllow: ['read'], disableTelemetry: true, maxRetries: 3 },
    ...{ '// sandbox': 'not yet', env: { pin: '1234', READ_ONLY: '1' } },
  });

  expect(server).toMatchObject({ kind: 'stdio' });
});

test.each([
  [{ readOnly: true }, 'readOnly: restricts nothing here'],
  [{ permissions: { deny: ['mcp__db__wipe'] } }, 'permissions: restricts nothing here'],
  [{ disabledTools: ['wipe'] }, 'disabledTools: restricts nothing here'],
  [{ hdie: ['wipe'] }, "hdie: restricts nothing here; move it into a server's entry"],
  [{ mcpServers: { db: { command: 'x' }, hide: ['wipe'] } }, 'mcpServers.hide: restricts nothing here'],
  [{ audit: { ask: ['wipe'] } }, 'audit.ask: restricts nothing here'],
  [{ defaults: { ask: ['@writes'] } }, 'defaults.ask: restricts nothing here'],
  [{ limits: { callsPerMinute: 5 } }, 'limits.callsPerMinute: there is no such limit'],
  [{ webhooks: { enabled: false } }, 'webhooks.enabled: '],
  [{ webhooks: { deny: ['delete_*'] } }, 'webhooks.deny: restricts nothing here'],
])('%j, a restriction outside any entry, is a fault of the file', (file, message) => {
  expect(setupFolder({ 'gatehouse.json': file }).refusal()).toContain(message);
});

test("Codex's approval modes are ask rules", () => {
  const tools = { wipe: { approval_mode: 'prompt' }, read: { approval_mode: 'approve' } };

  expect(loadEntry({ command: 'x', default_tools_approval_mode: 'writes', tools }).server).toMatchObject({
    ask: ['@writes', 'wipe'],
  });
});

test('blank lines and comments in an env file change no variable', () => {
  const { load } = setupFolder({
    'gatehouse.json': { mcpServers: { a: { command: 'x', envFile: '.env' } } },
    '.env': 'A=1\n   \nB=2\n  # note\nREAD_ONLY=1\n# X=1',
  });

  expect(load().servers[0]).toHaveProperty('env', { A: '1', B: '2', READ_ONLY: '1' });
});

test.each(['READ_ONLY 1', 'set READ_ONLY=1', '$env:READ_ONLY="1"'])(
  'the line %s of an env file is a fault outside a quoted value',
  (line) => {
    const { load } = setupFolder({
      'gatehouse.json': { mcpServers: { a: { command: 'x', envFile: '.env' } } },
      '.env': `KEY="-----BEGIN-----\nab cd\n-----END-----"\n${line}\n`,
    });

    expect(load().servers[0]).toHaveProperty('cause', expect.stringMatching(/line 4 of .* sets no variable/));
  },
);
