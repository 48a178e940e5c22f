// This test takes its files and commands from the guide. A stdio client plays Claude Desktop, and requests that
// arrive as a tunnel would send them play the phone.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { listUserFiles } from '../src/config/clients/files.js';
import { userConfigPath } from '../src/config/paths.js';
import { startStdio } from './cli/stdio-setup.js';
import { findFreePort } from './harness/free-port.js';
import { MAIN, ROOT, setupFolder } from './harness/gateway.js';
import { postForm, send } from './harness/http.js';
import { cookiesOf } from './harness/owner.js';
import { useServiceManager } from './harness/service-manager.js';

const GUIDE = readFileSync(join(ROOT, 'docs/guides/getting-started.md'), 'utf8');
const MEMORY = join(ROOT, 'node_modules/@modelcontextprotocol/server-memory/dist/index.js');

const listBlocks = (language) =>
  [...GUIDE.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => text);

test("the first guide's commands lead from a Claude Desktop file to an approval on a phone", async () => {
  const [desktopFile, publicURL, askRule] = listBlocks('json');
  const commands = listBlocks('sh')
    .join('')
    .match(/(?<=^gatehouse ).*/gm);
  const port = await findFreePort();
  const folder = setupFolder();
  useServiceManager(folder);
  const [clientPath] = listUserFiles(folder.env, process.platform);
  const configPath = userConfigPath(folder.env);
  const readJSON = (path) => JSON.parse(readFileSync(path, 'utf8'));
  const editConfig = (edit) => writeFileSync(configPath, JSON.stringify(edit(readJSON(configPath))));
  async function runNext(start) {
    const command = commands.shift();
    expect(command.startsWith(start), command).toBe(true);
    const { code, stdout, stderr } = await folder.run(...command.split(' '));
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }
  // This npx downloads nothing.
  const npx = `#!/bin/sh\nMEMORY_FILE_PATH=$HOME/memory.jsonl exec '${process.execPath}' '${MEMORY}'\n`;
  for (const [path, text] of [
    [clientPath, desktopFile],
    [configPath, JSON.stringify({ port })],
    [join(folder.dir, 'bin/npx'), npx],
  ]) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o700 });
  }
  folder.env.PATH = `${join(folder.dir, 'bin')}:${folder.env.PATH}`;

  expect(await runNext('setup --dry-run')).toContain('"memory": to be imported');
  await runNext('setup');
  expect(await runNext('status')).toMatch(/memory +ready/);

  const { command, args } = readJSON(clientPath).mcpServers.gatehouse;
  expect([command, ...args.slice(0, 2)]).toStrictEqual([process.execPath, MAIN, 'stdio']);
  const claude = startStdio(folder, { args: args.slice(2) });
  expect(await claude.callText('memory_read_graph')).toContain('entities');
  expect(await runNext('audit')).toMatch(/memory\/read_graph/);

  const { memory } = JSON.parse(askRule).mcpServers;
  editConfig((config) => ({
    ...config,
    ...JSON.parse(publicURL),
    mcpServers: { memory: { ...config.mcpServers.memory, ...memory } },
  }));
  await runNext('service');
  const link = (await runNext('login')).trim();
  const { origin } = new URL(link);
  expect(origin).toBe(JSON.parse(publicURL).publicUrl);
  const phone = { origin, 'x-forwarded-for': '192.0.2.7' };
  const cookie = cookiesOf(await postForm({ port }, link.split('?')[0], { link }, phone));

  const entities = [{ name: 'Ada', entityType: 'person', observations: ['likes tea'] }];
  const remember = () => claude.callText('memory_create_entities', { entities });
  const held = await remember();
  expect(held).toMatch(/^approval_required:/);
  const askURL = origin + /\/asks\/[\w-]+/.exec(held)[0];
  const page = await send({ port }, askURL, { headers: { ...phone, cookie } });
  expect(page.text).toContain('Approve once');
  await postForm({ port }, askURL, { decision: 'allow' }, { ...phone, cookie });
  expect(await remember()).toContain('likes tea');
  expect(await runNext('audit')).toContain('create_entities');

  await runNext('setup --undo');
  await runNext('service uninstall');
  expect(readFileSync(clientPath, 'utf8')).toBe(desktopFile);
  expect(commands).toStrictEqual([]);
}, 120_000);
