import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findFreePort } from '../harness/free-port.js';
import { MAIN, ROOT } from '../harness/gateway.js';
import { useServiceManager } from '../harness/service-manager.js';
import { QUIET_CODEX_CONFIG, setupDesktop } from './desktop.js';
import { ARGUMENTS, setupModel } from './model.js';

const TOKEN_SECONDS = 20;
const ECHO = `Echo: ${ARGUMENTS.message}`;
const KEY = 'sk-live-0123456789abcdefghijklmn';
const SERVER = {
  command: process.execPath,
  args: [join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js')],
  env: { API_KEY: KEY },
};

/** Each client starts with the server `everything` in its own file, and is signed in as `setup` says. */
const CLIENTS = [
  {
    name: 'Claude Code',
    file: '.claude.json',
    content: () => JSON.stringify({ mcpServers: { everything: SERVER } }),
    signIn: (desktop) =>
      finishSignIn(desktop, desktop.startInTerminal('claude', 'mcp', 'login', 'gatehouse')),
    call: (desktop, server) => desktop.run('claude', '-p', 'Echo.', '--allowedTools', `mcp__${server}`),
  },
  {
    name: 'Codex',
    file: '.codex/config.toml',
    content: () => `${QUIET_CODEX_CONFIG}
[mcp_servers.everything]
command = ${JSON.stringify(SERVER.command)}
args = ${JSON.stringify(SERVER.args)}
env = { API_KEY = "${KEY}" }
`,
    signIn: (desktop) => finishSignIn(desktop, desktop.start('codex', 'mcp', 'login', 'gatehouse')),
    async call(desktop, server) {
      const codex = desktop.start('codex', 'app-server');
      await codex.request('initialize', { clientInfo: { name: 'gatehouse-test', version: '1' } });
      codex.notify('initialized');
      const { thread } = await codex.request('thread/start');
      const tool = server === 'gatehouse' ? 'everything_echo' : 'echo';
      const params = { threadId: thread.id, server, tool, arguments: ARGUMENTS };
      return JSON.stringify(await codex.request('mcpServer/tool/call', params).finally(codex.stop));
    },
  },
  {
    name: 'Gemini CLI',
    file: '.gemini/settings.json',
    content: () =>
      JSON.stringify({
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        security: { folderTrust: { enabled: false }, auth: { selectedType: 'gemini-api-key' } },
        mcpServers: { everything: SERVER },
      }),
    async signIn(desktop) {
      const gemini = desktop.startInTerminal('gemini', '--screen-reader', '-i', '/mcp auth gatehouse');
      await gemini.waitFor('Do you want to continue?');
      gemini.stdin.write('\r');
      await desktop.signInWithBrowser();
      await gemini.waitFor('Successfully authenticated').finally(gemini.stop);
    },
    call: (desktop) => desktop.run('gemini', '--yolo', '-m', 'gemini-2.5-flash', '-p', 'Echo.'),
  },
  {
    name: 'opencode',
    file: '.config/opencode/opencode.json',
    content: (model) =>
      JSON.stringify({
        $schema: 'https://opencode.ai/config.json',
        model: 'local/m',
        provider: {
          local: { npm: '@ai-sdk/anthropic', options: { baseURL: model, apiKey: 'none' }, models: { m: {} } },
        },
        mcp: {
          everything: { type: 'local', command: [SERVER.command, ...SERVER.args], environment: SERVER.env },
        },
      }),
    signIn: (desktop) => finishSignIn(desktop, desktop.start('opencode', 'mcp', 'auth', 'gatehouse')),
    call: (desktop) => desktop.run('opencode', 'run', 'Echo.'),
  },
];

async function finishSignIn(desktop, program) {
  await desktop.signInWithBrowser();
  await program.succeed();
}

test.each(CLIENTS)(
  '$name calls a tool after setup, after a restart and a refresh, and directly after --undo',
  { timeout: 400_000 },
  async (client) => {
    const [model, port] = [await setupModel(), await findFreePort()];
    const gateway = {
      port,
      origin: `http://localhost:${port}`,
      get stdout() {
        return service.log();
      },
    };
    const desktop = setupDesktop(gateway, {
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: 'none',
      // The stand-in calls a tool only if its first request offers it.
      ENABLE_TOOL_SEARCH: 'false',
      MCP_CONNECTION_NONBLOCKING: 'false',
      GOOGLE_GEMINI_BASE_URL: model,
      GEMINI_API_KEY: 'none',
    });
    const service = useServiceManager(desktop);
    const gatehouse = (...args) => desktop.run(process.execPath, MAIN, ...args);
    const count = async (...args) => JSON.parse(await gatehouse(...args, '--json')).length;
    const countTokenRequests = () => service.log().match(/^POST \/oauth2\/token 200/gm).length;
    const countCalls = () => service.log().match(/ 200 \S+ rpc=tools\/call/g)?.length;
    // Without the internet, the gateway cannot fetch the clients' metadata documents.
    const config = { port, clientMetadataDocuments: false, limits: { accessTokenSeconds: TOKEN_SECONDS } };
    desktop.writeFile('.config/gatehouse/gatehouse.json', JSON.stringify(config));
    for (const { file, content } of CLIENTS) desktop.writeFile(file, content(model));

    await gatehouse('setup', '--yes');
    expect(readFileSync(join(desktop.home, client.file), 'utf8')).not.toContain(KEY);
    await client.signIn(desktop);
    expect(await client.call(desktop, 'gatehouse')).toContain(ECHO);
    await expect.poll(countCalls).toBe(1);

    // The client's own clock decides when it refreshes, so the time must really pass.
    const expiry = Date.now() + TOKEN_SECONDS * 1000;
    const [pid, requests] = [service.pid(), countTokenRequests()];
    await gatehouse('service', 'install');
    expect(service.pid()).not.toBe(pid);
    await expect.poll(Date.now).toBeGreaterThan(expiry);
    expect(await client.call(desktop, 'gatehouse')).toContain(ECHO);
    await expect.poll(countCalls).toBe(2);
    expect(countTokenRequests()).toBeGreaterThan(requests);
    expect(await count('grants', 'list')).toBe(1);

    await gatehouse('setup', '--undo', '--yes');
    await gatehouse('service', 'uninstall');
    expect(await client.call(desktop, 'everything')).toContain(ECHO);
  },
);
