import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { tryParseRule } from '../../src/access/grants/rules.js';
import { decidePins } from '../../src/admin/pins.js';
import { createAgentToken } from '../../src/admin/tokens.js';
import { listEntries } from '../../src/audit/entries.js';
import { createTunnel } from '../../src/features/tunnel/admin.js';
import { listPinChanges } from '../../src/gateway/pins/pin-changes.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { asOwner } from '../harness/admin.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';

export const TOOLS = ['list', 'find_a', 'find_b', 'save', 'wipe'];

const LISTS = {
  'server/discover': {
    supportedVersions: ['2026-07-28'],
    capabilities: { tools: {}, prompts: {}, resources: {} },
  },
  'tools/list': {
    tools: TOOLS.map((name) => ({
      name,
      inputSchema: { type: 'object' },
      annotations: { readOnlyHint: /list|find/.test(name) },
    })),
  },
  'prompts/list': { prompts: [{ name: 'draft' }, { name: 'list' }] },
  'resources/list': { resources: ['notes://drafts/1', 'notes://final/1'].map((uri) => ({ uri, name: uri })) },
  'resources/templates/list': {
    resourceTemplates: ['notes://{+path}', 'logs://{day}'].map((uriTemplate) => ({
      uriTemplate,
      name: uriTemplate,
    })),
  },
};

/** A gateway with the tunnel `svc`, whose service answers every call with the params that it got. */
export async function setupDeclaring(entry?: object, servers = {}, profiles = {}) {
  const config = {
    mcpServers: { ...servers, ...(entry && { svc: { type: 'tunnel', ...entry } }) },
    profiles,
  };
  let gateway = await setupInProcessGateway({ config });
  const store = await openStore(gateway.dataDir, systemClock);
  onTestFinished(store.close);
  const { token: tunnelToken } = await createTunnel(asOwner(store), 'svc', [], new Map());
  let tokens = 0;

  async function as(allow: string[], ask: string[] = [], era = 'legacy') {
    const [rules, askRules] = [allow, ask].map((texts) => texts.map((text) => tryParseRule(text, ['svc'])));
    const terms = {
      userID: 'owner',
      name: `agent-${++tokens}`,
      rules,
      askRules,
      commandLine: '',
      expiresAt: null,
    };
    const token = await createAgentToken(asOwner(store), terms, 50);
    const client = () => createClient(gateway, token, { era });
    return {
      name: terms.name,
      request: (method, params?) => client().request(method, params),
      tools: async () => (await client().listNames()).map((name) => name.replace('svc_', '')),
    };
  }
  const owner = await as(['*']);

  /** Registers anew, and resolves once the gateway has read the lists. */
  async function declare(roles, lists = {}) {
    const socket = new WebSocket(`ws://localhost:${gateway.port}/connect`, {
      headers: { authorization: `Bearer ${tunnelToken}` },
    });
    onTestFinished(() => socket.terminate());
    const send = (message) => socket.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
    socket.on('message', (data) => {
      const { id, method, params } = JSON.parse(String(data));
      const echo = { content: [], contents: [], messages: [], got: params };
      if (method && id !== undefined) send({ id, result: lists[method] ?? LISTS[method] ?? echo });
    });
    await once(socket, 'open');
    send({ id: 1, method: 'hub/register', params: { roles } });
    expect(JSON.parse(String((await once(socket, 'message'))[0])).error).toBeUndefined();
    await expect
      .poll(async () => (await owner.request('tools/call', { name: 'svc_list' })).result?.got)
      .toBeDefined();
  }

  const changes = () => listPinChanges(store.db, '');
  return {
    gateway,
    store,
    as,
    declare,
    changes,
    waiting: async () => (await changes()).map(({ kind, shownTool }) => `${kind} ${shownTool}`),
    accept: () => decidePins(asOwner(store, { via: 'test' }), 'accepted', { commandLine: '', server: 'svc' }),
    trail: async () => (await listEntries(store.db, { kind: 'pin' }, 100)).reverse(),
    async restart() {
      await gateway.stop();
      gateway = await setupInProcessGateway({ config, env: { GATEHOUSE_DATA_DIR: gateway.dataDir } });
    },
  };
}
