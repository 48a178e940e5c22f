import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../src/cli/commands/check.js';
import type { Config } from '../../src/config/config.js';
import { createOutput } from '../../src/platform/output.js';
import { loadEntry, setupFolder } from '../config/setup-folder.js';
import { createPrivateAuthority, HAS_OPENSSL } from '../harness/proxy.js';

function runCheck(config: Config, options: { json?: boolean } = {}) {
  const written = { stdout: '', stderr: '' };
  const output = createOutput({
    stdout: { write: (text) => (written.stdout += text) },
    stderr: { write: (text) => (written.stderr += text) },
  });
  const exitCode = check(config, options, output);
  output.flush();
  return { ...written, exitCode };
}

test('it prints each server as understood without starting it', () => {
  const { dir, path, load } = setupFolder({
    'gatehouse.json': { mcpServers: { notes: { command: './run', only: [] }, old: { disabled: true } } },
    run: '#!/bin/sh\ntouch started\n',
  });
  chmodSync(join(dir, 'run'), 0o755);

  expect(runCheck(load())).toStrictEqual({
    exitCode: 0,
    stderr: '',
    stdout: `notes (stdio)
  command: ./run
  cwd: ${dir}
  prefix: notes
  only: []
  timeoutMs: 300000
  startupTimeoutMs: 120000
old (disabled)
  cause: "disabled" is true
${path}: 2 servers, 0 broken
`,
  });
  expect(existsSync(join(dir, 'started'))).toBe(false);
});

test('its JSON report fails with 2 on a broken entry, which it still lists', () => {
  const mcpServers = { bad: { command: '${UNSET}' }, atc: { type: 'atc', roles: { look: ['*_list'] } } };

  const result = runCheck(setupFolder({ 'gatehouse.json': { mcpServers } }).load(), { json: true });

  expect(result.exitCode).toBe(2);
  expect(result.stderr).toContain('mcpServers.bad.command: the variable UNSET is not set');
  expect(JSON.parse(result.stdout)).toMatchObject([
    { id: 'atc', type: 'atc', roles: { look: ['*_list'] } },
    { id: 'bad', type: 'broken' },
  ]);
});

test('it masks the secrets in env values and arguments', () => {
  const entry = { command: 'x', args: ['--token', 'hunter2', '--id=${ID}'], env: { PIN: '731' } };
  const { config } = loadEntry(entry, { ID: 'hunter2-and-more' });

  expect(JSON.parse(runCheck(config, { json: true }).stdout)).toMatchObject([
    { args: ['--token', '***', '--id=***'], env: { PIN: '***' } },
  ]);
  expect(runCheck(config).stdout).not.toMatch(/hunter2|"731"/);
});

test.each([
  [{ command: 'no-such-program' }, 'the command "no-such-program" is not on PATH'],
  [{ command: 'node', env: { PATH: '/nowhere' } }, 'the command "node" is not on PATH'],
  [{ command: 'node', cwd: '/nowhere' }, 'the folder /nowhere does not exist'],
  [{ command: 'node', args: ['.'] }, 'contains the config'],
  [{ command: 'node', prefx: '' }, 'did you mean "prefix"?'],
])('it only warns of %j', (entry, warning) => {
  expect(runCheck(loadEntry(entry).config)).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining(warning),
  });
});

test('it says so when there is no config', () => {
  expect(runCheck(setupFolder().load(), { json: true })).toStrictEqual({
    exitCode: 0,
    stdout: '[]\n',
    stderr: expect.stringContaining('gatehouse.json does not exist'),
  });
});

test("it masks a remote server's headers, client secret and the secrets in its URL", () => {
  const { config } = loadEntry(
    {
      url: 'https://me:hunter2@example.com/s/Zm9vYmFyLTEyMzQ1Njc4OTA/${TEAM}/mcp?k=731',
      headers: { 'X-Pin': '731' },
      oauth: { clientId: 'app', clientSecret: '731' },
    },
    { TEAM: 'équipe secrète' },
  );

  expect(JSON.parse(runCheck(config, { json: true }).stdout)).toMatchObject([
    {
      type: 'http',
      url: 'https://example.com/s/***/***/mcp?k=***',
      headers: { authorization: '***', 'x-pin': '***' },
      oauth: { clientId: 'app', clientSecret: '***' },
    },
  ]);
});

test('its JSON is the same whatever the order of the keys', () => {
  const print = (order: string[]) => {
    const keyed = (value: unknown) => Object.fromEntries(order.map((key) => [key, value]));
    const entry = {
      url: 'https://example.com',
      headers: keyed('x'),
      roles: keyed([]),
      tools: keyed({ enabled: false }),
    };
    return runCheck(setupFolder({ 'gatehouse.json': { mcpServers: keyed(entry) } }).load(), { json: true });
  };

  expect(print(['b', 'a'])).toStrictEqual(print(['a', 'b']));
});

test.skipIf(!HAS_OPENSSL)('it says what is wrong with the certificate files', () => {
  const { file: cert } = createPrivateAuthority();
  const checkWith = (host: string, keyName: string) => {
    const tls = { cert, key: join(cert, '..', keyName) };
    const config = { publicUrl: `https://${host}`, tls, webhooks: {} };
    const { exitCode, stderr } = runCheck(setupFolder({ 'gatehouse.json': config }).load());
    return [exitCode, stderr];
  };

  expect(checkWith('mcp.corp.test', 'key.pem')).toStrictEqual([0, '']);
  expect(checkWith('other.test', 'key.pem')).toStrictEqual([
    2,
    expect.stringContaining('is not for other.test'),
  ]);
  expect(checkWith('mcp.corp.test', 'cert.pem')).toStrictEqual([
    2,
    expect.stringContaining('unencrypted key'),
  ]);
  expect(checkWith('mcp.corp.test', 'no.pem')).toStrictEqual([
    0,
    expect.stringMatching(/warning: .*no\.pem/),
  ]);
});
