import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createLaunchd } from '../../src/admin/service/launchd.js';
import { setupFolder } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { scriptServer } from '../harness/sandbox.js';
import { useServiceManager } from '../harness/service-manager.js';

const AWKWARD = `a b "c" 'd' 100%h $HOME \\n <&>`;

function setup(config: object, env = {}) {
  const folder = setupFolder({ config: { port: 0, ...config }, env });
  const unit = join(folder.dir, '.config/systemd/user/gatehouse.service');
  return { ...folder, unit, manager: useServiceManager(folder) };
}

describe.runIf(process.platform === 'linux')('under systemd', () => {
  test("the service serves the caller's config with the variables that it refers to, until it is uninstalled", async () => {
    const env = { KEY: AWKWARD, UNRELATED: 'other-secret', OTEL_SERVICE_NAME: 'front-door' };
    const { dir, run, unit, manager, createToken } = setup({}, env);
    const config = join(dir, AWKWARD, 'gatehouse.json');
    const script = scriptServer({ env: { GIVEN: '${KEY}' } });
    mkdirSync(join(dir, AWKWARD));
    writeFileSync(config, JSON.stringify({ port: 0, mcpServers: { script } }));

    const installed = await run('service', 'install', '--json', '--config', config);

    const { running, gateways } = JSON.parse(installed.stdout);
    expect([running, manager.isEnabled(), gateways[0].config]).toStrictEqual([true, true, config]);
    const client = createClient(new URL(gateways[0].url), await createToken());
    const code = `process.env.GIVEN === ${JSON.stringify(AWKWARD)}`;
    expect(await client.callText('script_run', { code })).toBe('true');
    const variables = join(dir, '.local/share/gatehouse/service.env');
    expect(installed.stderr).toContain(`KEY, OTEL_SERVICE_NAME is in ${variables}`);
    expect(statSync(variables).mode & 0o777).toBe(0o600);
    expect(readFileSync(variables, 'utf8')).not.toContain('other-secret');
    expect(readFileSync(variables, 'utf8')).toContain('front-door');
    expect(readFileSync(unit, 'utf8')).not.toContain('KEY');

    const other = await run('service', 'install');
    expect([other.code, other.stderr]).toStrictEqual([1, expect.stringContaining('is for another config')]);

    expect((await run('service', 'uninstall')).code).toBe(0);
    expect([existsSync(unit), existsSync(variables), manager.isEnabled()]).toStrictEqual([
      false,
      false,
      false,
    ]);
    const status = JSON.parse((await run('service', 'status', '--json')).stdout);
    expect(status).toMatchObject({ installed: false, running: false, gateways: [] });
  });

  test('a service that cannot start says why, and is not left installed', async () => {
    const { run, unit, manager } = setup({ notify: '${secret:MISSING}' });

    const { code, stderr } = await run('service', 'install');

    expect([code, stderr]).toStrictEqual([1, expect.stringMatching(/its log says: .*MISSING/)]);
    expect([existsSync(unit), manager.isEnabled()]).toStrictEqual([false, false]);
  });

  test('a taken port and a missing service manager are named before anything is written', async () => {
    const taken = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void taken.close());
    await once(taken, 'listening');
    const { port } = taken.address() as { port: number };
    const { run, unit, manager } = setup({ port });

    expect((await run('service', 'install')).stderr).toContain(`port ${port}: it is in use`);
    manager.disconnect();
    expect((await run('service', 'install')).stderr).toMatch(/no service manager.*connect to bus.*serve/);
    expect(existsSync(unit)).toBe(false);
  });
});

test('a launchd agent keeps markup in paths and values as text', () => {
  const definition = { command: ['/a&b/node', '</string>'], path: '/bin', variables: { KEY: '<&>' } };

  const [agent] = createLaunchd({ HOME: '/Users/a&b' }).render(definition);

  for (const text of ['/a&#38;b/node', '&#60;/string&#62;', '&#60;&#38;&#62;'])
    expect(agent).toContain(`<string>${text}</string>`);
  expect(agent).not.toContain('a&b');
});
