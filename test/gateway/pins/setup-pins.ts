import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { tryParseRule } from '../../../src/access/grants/rules.js';
import { decidePins } from '../../../src/admin/pins.js';
import { createAgentToken } from '../../../src/admin/tokens.js';
import { listEntries } from '../../../src/audit/entries.js';
import { listPinChanges } from '../../../src/gateway/pins/pin-changes.js';
import { systemClock } from '../../../src/platform/clock.js';
import { openStore } from '../../../src/store/open-store.js';
import { asOwner } from '../../harness/admin.js';
import { createFolder, fixture, setupClockedGateway } from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';

export const tool = (name, more = {}) => ({ name, inputSchema: { type: 'object' }, ...more });

export const READ_ONLY = { annotations: { readOnlyHint: true } };

/** A gateway whose server `fx` has these tools and `setTools`, and a second connection to its store. */
export async function setupPins(
  tools,
  entry = {},
  { top = {}, start = setupClockedGateway, prose = {} } = {},
) {
  const toolsFile = join(createFolder(), 'tools.json');
  /** For each process of the server that starts from now on. */
  const storeTools = (next) => writeFileSync(toolsFile, JSON.stringify(['setTools', ...next]));
  storeTools(tools);
  const proseFile = join(createFolder(), 'prose.json');
  /** The same for its `instructions` and `prompts`. */
  const storeProse = (next) => writeFileSync(proseFile, JSON.stringify(next));
  storeProse(prose);
  const configWith = (more) => ({
    mcpServers: { fx: fixture({ toolsFile, proseFile }, { prefix: '', ...more }) },
    ...top,
  });
  const gateway = await start({ config: configWith(entry) });
  const store = await openStore(gateway.dataDir, systemClock);
  onTestFinished(store.close);
  let tokens = 0;
  const as = async (rule) => {
    const terms = {
      userID: 'owner',
      name: `agent-${++tokens}`,
      rules: [tryParseRule(rule, ['fx'])],
      commandLine: '',
      expiresAt: null,
    };
    const client = createClient(gateway, await createAgentToken(asOwner(store), terms, 10));
    return Object.assign(client, {
      names: async () => (await client.listNames()).filter((name) => name !== 'setTools'),
      setTools: (next) => client.call('setTools', { tools: ['setTools', ...next] }),
    });
  };
  const owner = await as('*');
  await owner.names();
  const changes = () => listPinChanges(store.db, '');
  return {
    gateway,
    owner,
    store,
    as,
    storeTools,
    storeProse,
    configWith,
    changes,
    waiting: async () => (await changes()).map(({ kind, tool: name }) => `${kind} ${name}`),
    accept: (only?) =>
      decidePins(asOwner(store, { via: 'test' }), 'accepted', {
        commandLine: '',
        server: 'fx',
        digests: only?.map(({ digest }) => digest),
      }),
    /** Oldest first. */
    trail: async (kind = 'pin') => (await listEntries(store.db, { kind }, 100)).reverse(),
  };
}
