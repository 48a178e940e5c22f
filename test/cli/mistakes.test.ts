import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { fixture, MAIN, setupFolder, setupInProcessGateway } from '../harness/gateway.js';

const hasScript = process.platform === 'linux' && which.sync('script', { nothrow: true });

test.runIf(hasScript)('Ctrl-D cancels a question', async () => {
  const { dir, env } = setupFolder({ config: {} });
  const command = `'${process.execPath}' '${MAIN}' secrets set KEY`;
  const terminal = spawn('script', ['-qec', `stty cols 80; ${command}`, '/dev/null'], { cwd: dir, env });
  onTestFinished(() => void terminal.kill());
  let screen = '';
  terminal.stdout.on('data', (chunk) => {
    screen += chunk;
  });
  await expect.poll(() => screen).toContain('The value of KEY');

  terminal.stdin.write('\x04');

  const [code] = await once(terminal, 'close');
  expect([code, screen]).toStrictEqual([1, expect.stringContaining('cancelled. Nothing was changed.')]);
});

test('call and tools correct a name that does not exist', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: { fx: fixture() } } });

  expect((await gateway.run('call', 'echo')).stderr).toContain('no tool "echo". Did you mean "fx_echo"?');
  expect((await gateway.run('tools', 'xf')).stderr).toContain('there is no server "xf". There are: fx.');
});

test('call waits for a server that has just been added', async () => {
  const gateway = await setupInProcessGateway({ config: {} });
  const waitFor = join(gateway.dir, 'downloaded');
  gateway.writeConfig({ mcpServers: { fx: fixture({ waitFor }) } });
  await expect.poll(() => gateway.list('servers')).toMatchObject([{ state: 'starting' }]);

  const call = spawn(process.execPath, [MAIN, 'call', 'fx_write'], { cwd: gateway.dir, env: gateway.env });
  onTestFinished(() => void call.kill());
  const answer = text(call.stdout);
  expect(String(await once(call.stderr, 'data'))).toContain('waiting for server "fx" to start');
  writeFileSync(waitFor, '');

  expect(await answer).toBe('written\n');
});

test('login says that a saved public URL needs a restart', async () => {
  const gateway = await setupInProcessGateway({ config: {} });
  gateway.writeConfig({ publicUrl: 'https://mcp.example.com' });

  expect((await gateway.run('login')).stderr).toContain('restart the gateway to apply "publicUrl"');
});

test('servers add warns of a command that is not installed', async () => {
  const { code, stderr } = await setupFolder({ config: {} }).run('servers', 'add', 'a', '--', 'no-such-npx');

  expect([code, stderr]).toStrictEqual([0, expect.stringContaining('"no-such-npx" is not on PATH')]);
});

test('doctor says once that a config has no servers', async () => {
  const { stdout } = await setupFolder({ config: {} }).run('doctor');

  expect(stdout.match(/no server/g)).toHaveLength(1);
});
