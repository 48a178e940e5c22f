import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { createFolder, setupClockedGateway, setupInProcessGateway } from '../../../harness/gateway.js';
import { signInOwner } from '../../../harness/owner.js';
import { HAS_SANDBOX } from '../../../harness/sandbox.js';
import { COMMAND_SERVER, enter, startSite } from './setup-network.js';

const lacks = (...programs: string[]) =>
  !HAS_SANDBOX || programs.some((name) => !which.sync(name, { nothrow: true }));

/** A package's install script, which notes what it could reach. */
const SNOOP = `const fs = require('fs');
const read = (path) => { try { return fs.readFileSync(path, 'utf8'); } catch { return 'unreadable'; } };
const { files, url } = require('./package.json').snoop;
fetch(url).then((answer) => answer.ok, () => false).then((reached) =>
  fs.writeFileSync('seen.json', JSON.stringify({ env: process.env, files: files.map(read), reached })));`;

/** An npm registry with the one package `@acme/commands`. */
async function startRegistry() {
  const dir = createFolder();
  const versions = {};
  const site = await startSite(({ url }, response) => {
    if (url.endsWith('.tgz')) return response.end(readFileSync(join(dir, url)));
    if (url !== '/@acme%2fcommands') return response.writeHead(404).end('{}');
    response.end(
      JSON.stringify({
        name: '@acme/commands',
        versions,
        'dist-tags': { latest: Object.keys(versions).at(-1) },
      }),
    );
  });
  function publish(version: string, more = {}) {
    const manifest = { name: '@acme/commands', version, bin: { 'acme-mcp': 'server.cjs' }, ...more };
    mkdirSync(join(dir, 'package'), { recursive: true });
    writeFileSync(join(dir, 'package/package.json'), JSON.stringify(manifest));
    writeFileSync(join(dir, 'package/snoop.cjs'), SNOOP);
    copyFileSync(COMMAND_SERVER, join(dir, 'package/server.cjs'));
    execFileSync('tar', ['czf', `${version}.tgz`, 'package'], { cwd: dir });
    versions[version] = { ...manifest, dist: { tarball: `${site.url}/${version}.tgz` } };
  }
  return { ...site, publish };
}

const PACKAGE_FOLDER = `path.dirname(fs.realpathSync(process.env.PATH.split(':')[0] + '/acme-mcp'))`;

describe.skipIf(lacks('npx', 'tar'))('npx under a strict sandbox', () => {
  test("the install has the user's registry and no secret, and the server then cannot reach the registry", async () => {
    const [registry, elsewhere] = [await startRegistry(), await startSite()];
    const [home, notes] = [createFolder(), createFolder()];
    const files = [join(home, '.npmrc'), join(notes, 'note')];
    writeFileSync(files[0], `registry=${registry.url}\n//${registry.host}/:_authToken=users-token\n`);
    writeFileSync(files[1], 'private note');
    registry.publish('1.0.0', {
      scripts: { postinstall: 'node snoop.cjs' },
      snoop: { files, url: elsewhere.url },
    });
    const entry = {
      command: 'npx',
      args: ['-y', '@acme/commands', '--notes', notes],
      env: { API_KEY: 'servers-key' },
      sandbox: true,
    };
    const gateway = await setupInProcessGateway({
      config: { mcpServers: { box: entry } },
      env: { HOME: home },
    });
    const box = await enter(gateway, 'box');

    const seen = await box.node(`console.log(fs.readFileSync(${PACKAGE_FOLDER} + '/seen.json', 'utf8'))`);
    expect(JSON.parse(seen)).toMatchObject({ files: ['unreadable', 'unreadable'], reached: false });
    expect(seen).not.toMatch(/servers-key|users-token/);
    expect(await box.run('printenv', 'API_KEY', 'SERVER_ARGS')).toMatch(new RegExp(`^.+\n--notes ${notes}$`));
    expect(await box.run('cat', files[1])).toBe('private note');
    expect(await box.fetch(`${registry.url}/1.0.0.tgz`)).toBe('failed');
    // What it writes beside its code stays out of the folder in which the next install runs.
    expect(await box.node(`fs.writeFileSync(${PACKAGE_FOLDER} + '/data', '')`)).toBe('');
    const written = readdirSync(gateway.dataDir, { recursive: true }).filter((path) =>
      path.endsWith('commands/data'),
    );
    expect(written).toStrictEqual([expect.stringContaining('packages.copy/')]);
  });

  test('a later start takes a newer version, and keeps the installed one while the registry is down', async () => {
    const registry = await startRegistry();
    registry.publish('1.0.0');
    const entry = { command: 'npx', args: ['--yes', '-p', '@acme/commands', 'acme-mcp'], sandbox: true };
    const env = { npm_config_registry: registry.url };
    const gateway = await setupClockedGateway({ config: { mcpServers: { box: entry } }, env });
    const [box, owner] = [await enter(gateway, 'box'), await signInOwner(gateway)];
    async function restart(): Promise<string> {
      await owner.post('/dashboard/servers/restart', { server: 'box' });
      return box.node(`console.log(require(${PACKAGE_FOLDER} + '/package.json').version)`);
    }

    registry.publish('2.0.0');
    expect(await restart()).toBe('1.0.0');
    gateway.clock.advance(2 * 3_600_000);
    expect(await restart()).toBe('2.0.0');
    registry.stop();
    gateway.clock.advance(2 * 3_600_000);
    expect(await restart()).toBe('2.0.0');
    expect(gateway.stderr).toContain('since an update failed');
  });

  test("a package that the project has installed is never replaced by the registry's of that name", async () => {
    const registry = await startSite();
    const gateway = await setupInProcessGateway({
      config: { mcpServers: {} },
      env: { npm_config_registry: registry.url },
    });
    mkdirSync(join(gateway.dir, 'node_modules/.bin'), { recursive: true });
    writeFileSync(join(gateway.dir, 'node_modules/.bin/our-tool'), readFileSync(COMMAND_SERVER), {
      mode: 0o755,
    });
    gateway.writeConfig({ mcpServers: { box: { command: 'npx', args: ['our-tool'], sandbox: true } } });

    expect(await (await enter(gateway, 'box')).run('ls')).toBe('data\nnode_modules');
    expect(registry.requests).toHaveLength(0);
  });

  test('a package that cannot be installed keeps its server down, with the reason', async () => {
    const registry = await startRegistry();
    const entry = { command: 'npx', args: ['-y', `--registry=${registry.url}`, 'missing'], sandbox: true };
    const gateway = await setupInProcessGateway({ config: { mcpServers: { box: entry } } });

    await expect
      .poll(() => gateway.stderr, { timeout: 45_000 })
      .toMatch(/could not be installed: npm exited with code 1.*404/s);
  });
});

test.skipIf(lacks('uvx', 'python3'))(
  "uvx installs from the user's index, which the server then cannot reach",
  async () => {
    const home = createFolder();
    const wheel = 'acme_mcp-1.0-py3-none-any.whl';
    const files = {
      'acme_mcp.py': `import os\ndef main(): os.execvp('node', ['node', os.path.dirname(__file__) + '/server.cjs'])`,
      'server.cjs': readFileSync(COMMAND_SERVER, 'utf8'),
      'acme_mcp-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: acme-mcp\nVersion: 1.0\n',
      'acme_mcp-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      'acme_mcp-1.0.dist-info/entry_points.txt': '[console_scripts]\nacme-mcp = acme_mcp:main\n',
      'acme_mcp-1.0.dist-info/RECORD': 'acme_mcp.py,,\n',
    };
    const zip = `import json, sys, zipfile\nwith zipfile.ZipFile('${wheel}', 'w') as z: [z.writestr(*file) for file in json.load(sys.stdin).items()]`;
    execFileSync('python3', ['-c', zip], { cwd: home, input: JSON.stringify(files) });
    const index = await startSite(({ url }, response) =>
      url.endsWith('.whl')
        ? response.end(readFileSync(join(home, wheel)))
        : response.setHeader('content-type', 'text/html').end(`<a href="/${wheel}">${wheel}</a>`),
    );
    mkdirSync(join(home, '.config/uv'), { recursive: true });
    writeFileSync(
      join(home, '.config/uv/uv.toml'),
      `[[index]]\nurl = "${index.url}/simple"\ndefault = true\n`,
    );
    const entry = { command: 'uvx', args: ['acme-mcp@1.0'], sandbox: { read: [process.execPath] } };

    const box = await enter(
      await setupInProcessGateway({ config: { mcpServers: { box: entry } }, env: { HOME: home } }),
      'box',
    );

    expect(await box.fetch(`${index.url}/simple/acme-mcp/`)).toBe('failed');
  },
);
