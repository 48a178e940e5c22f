import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { startStdio } from '../../../cli/stdio-setup.js';
import { publishThrough } from '../../../client/start-service.js';
import { MAIN, setupFolder, setupInProcessGateway } from '../../../harness/gateway.js';
import { setupNotices } from '../../../harness/notices.js';
import { readTrail } from '../../../harness/owner.js';
import { createPrivateAuthority, HAS_OPENSSL } from '../../../harness/proxy.js';
import { HAS_SANDBOX } from '../../../harness/sandbox.js';
import { COMMAND_SERVER, commandServer, enter, startSite } from './setup-network.js';

const CLIENTS = {
  '/usr/bin/curl': (url) => ['-sS', url],
  '/usr/bin/python3': (url) => [
    '-c',
    `import urllib.request as r; print(r.urlopen('${url}').read().decode())`,
  ],
};

describe.skipIf(!HAS_SANDBOX)('under a list of hosts', () => {
  test.skipIf(!HAS_OPENSSL)(
    "Node's fetch and http modules, curl and Python reach a listed host",
    async () => {
      const site = await startSite();
      const authority = createPrivateAuthority();
      const secure = `localhost:${await authority.secure(site.port)}`;
      const env = { NODE_EXTRA_CA_CERTS: authority.file, SSL_CERT_FILE: authority.file };
      const config = { mcpServers: { box: commandServer([site.host, secure, '127.0.0.1']) } };
      const box = await enter(await setupInProcessGateway({ config, env }), 'box');

      for (const url of [`${site.url}/page`, `https://${secure}/page`]) {
        expect(await box.fetch(url)).toBe('GET /page');
        const module = url.split(':')[0];
        expect(await box.node(`${module}.get('${url}', (answer) => answer.pipe(process.stdout))`)).toBe(
          'GET /page',
        );
        for (const [program, toArgs] of Object.entries(CLIENTS))
          if (existsSync(program)) expect(await box.run(program, ...toArgs(url)), program).toBe('GET /page');
      }
    },
  );

  test("a server reaches no other port, not the gateway's and not another server's host", async () => {
    const [own, others] = [await startSite(), await startSite()];
    const mcpServers = { box: commandServer([own.host, '127.0.0.1']), other: commandServer([others.host]) };
    const gateway = await setupInProcessGateway({ config: { mcpServers } });
    const [box, other] = [await enter(gateway, 'box'), await enter(gateway, 'other')];

    expect(await box.fetch(own.url, others.url, `http://127.0.0.1:${gateway.port}/healthz`)).toBe(
      'GET /\nfailed\nfailed',
    );
    const direct = `net.connect(${others.port}, '127.0.0.1').on('error', (error) => console.log(error.code))`;
    expect(await box.node(direct)).toBe('ECONNREFUSED');
    expect(others.requests).toHaveLength(0);
    expect(await other.fetch(others.url)).toBe('GET /');
    await expect
      .poll(() => readTrail(gateway, 'sandbox').map(({ server, name }) => `${server} ${name}`))
      .toStrictEqual([`box ${others.host}`, `box 127.0.0.1:${gateway.port}`]);
  });

  test('connect keeps its server to the hosts that its flags list', async () => {
    const [own, others] = [await startSite(), await startSite()];
    const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
    const args = [MAIN, 'connect', '--sandbox-network', own.host, '--', process.execPath, COMMAND_SERVER];
    const service = await publishThrough(gateway, 'box', args);

    expect(await (await enter(gateway, 'box')).fetch(own.url, others.url)).toBe('GET /\nfailed');
    await expect.poll(() => service.stderr).toContain(`was kept from ${others.host}`);
  });

  test('the private gateway keeps a server to its hosts, and records a refusal', async () => {
    const [own, others] = [await startSite(), await startSite()];
    const folder = setupFolder({ config: { mcpServers: { box: commandServer([own.host]) } } });
    const stdio = startStdio(folder);
    const fetchInside = async (url: string) => {
      const code = `fetch('${url}').then((answer) => answer.text(), () => 'failed').then(console.log)`;
      return JSON.stringify(
        await stdio.call('box_run', { words: [process.execPath, '--no-warnings', '-e', code] }),
      );
    };
    await expect.poll(() => stdio.listNames()).toContain('box_run');

    expect(await fetchInside(own.url)).toContain('GET /');
    expect(await fetchInside(others.url)).not.toContain('GET /');
    await expect.poll(async () => (await folder.run('hosts', 'list')).stdout).toContain(others.host);
  });

  test('a refused host is audited and told to notify once, and a flood of them is bounded', async () => {
    const [site, notices] = [await startSite(), await setupNotices()];
    const config = { notify: notices.url, mcpServers: { box: commandServer([`localhost:${site.port}`]) } };
    const gateway = await setupInProcessGateway({ config });
    const box = await enter(gateway, 'box');

    expect(await box.fetch(...Array(5).fill(`http://localhost:${site.port}`))).not.toContain('GET');
    await box.fetch(...Array.from({ length: 80 }, (_, index) => `https://flood-${index}.invalid`));

    await expect.poll(() => readTrail(gateway, 'sandbox').at(-1)?.name).toBe(null);
    const trail = readTrail(gateway, 'sandbox');
    expect(trail).toHaveLength(21);
    expect(trail[0]).toMatchObject({
      outcome: 'refused',
      server: 'box',
      name: `localhost:${site.port}`,
      detail: 'on the private address 127.0.0.1',
    });
    await expect.poll(() => notices.received).toHaveLength(10);
    expect(notices.received.filter(({ title }) => title.includes('localhost'))).toMatchObject([
      { event: 'host-refused', link: `${gateway.origin}/dashboard/waiting` },
    ]);
  });
});
