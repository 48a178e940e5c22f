import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import * as asks from '../../../src/cli/commands/asks.js';
import { list } from '../../../src/cli/commands/grants.js';
import { remove, rename } from '../../../src/cli/commands/servers.js';
import { createFolder, fixture, setupClockedGateway } from '../../harness/gateway.js';
import { select } from '../../harness/store.js';
import { program, runCommand, withSteps } from './setup-servers.js';

async function setup(servers) {
  const path = join(createFolder(), 'gatehouse.toml');
  const write = (entries) => writeFileSync(path, stringify({ mcp_servers: entries }));
  write(servers);
  const gateway = withSteps(await setupClockedGateway({ env: { GATEHOUSE_CONFIG: path } }));
  await gateway.started(Object.keys(servers));
  /** Changes the file, and resolves once the gateway has applied all of it. */
  async function saveAndWait(change: () => unknown, outcome: string) {
    const seen = gateway.stdout.length;
    await change();
    await expect.poll(() => gateway.stdout.slice(seen), { timeout: 4000 }).toContain('has been stable');
    gateway.clock.advance(5000);
    await expect.poll(() => gateway.stdout.slice(seen), { timeout: 4000 }).toContain(outcome);
  }
  return { gateway, write, saveAndWait };
}

test('a rename in a TOML file keeps an allowance', async () => {
  const { gateway, saveAndWait } = await setup({ db: program('db') });
  const client = await gateway.addClient({ allow: ['*'], ask: ['db/write'] });
  const [, id] = /\/asks\/(\w+)/.exec(await client.callText('db_write'));
  await runCommand(gateway, asks.approve, { hour: true, anyArguments: true }, id);

  await saveAndWait(() => runCommand(gateway, rename, { operands: ['store'] }, 'db'), '"db" was removed');
  await gateway.started(['store']);

  expect(await client.attempt('store_write', { other: 1 })).toBe('ran');
});

test('a server that is removed from a TOML file leaves no pins for the next of its name', async () => {
  const { gateway, saveAndWait } = await setup({ db: program('db'), other: program('other') });
  const listPinned = () => select(gateway, 'select "server" from "pinnedServers"');
  await expect.poll(listPinned).toHaveLength(2);

  await saveAndWait(() => runCommand(gateway, remove, {}, 'db'), '"db" was removed');
  await gateway.stop();

  expect(listPinned()).toMatchObject([{ server: 'other' }]);
});

test('a tool that waits is not accepted by a TOML save that renames its server and sets a key', async () => {
  const toolsFile = join(createFolder(), 'tools.json');
  writeFileSync(toolsFile, '["setTools"]');
  const entry = fixture({ toolsFile });
  const { gateway, write, saveAndWait } = await setup({ db: entry });
  const client = await gateway.addClient({ allow: ['*'] });
  const listWaiting = () => select(gateway, `select "server", "tool" from "pins" where "state" = 'waiting'`);
  await client.call('db_setTools', { tools: ['setTools', 'write'] });
  await expect.poll(listWaiting).toHaveLength(1);

  writeFileSync(toolsFile, '["setTools", "write"]');
  await saveAndWait(() => write({ store: { ...entry, ask: ['echo'] } }), '"db" was removed');
  await gateway.started(['store']);

  expect(await client.listNames()).toStrictEqual(['store_setTools']);
  expect(listWaiting()).toMatchObject([{ server: 'store', tool: 'write' }]);
});

test('a command that reads a TOML save half-way takes no server for vanished', async () => {
  const { gateway, write } = await setup({ first: program('first'), db: program('db') });
  await gateway.addClient({ allow: ['db:all'] });
  await gateway.stop();

  write({ first: program('first') });
  // The command has read the file by the time that this call returns.
  const listing = runCommand(gateway, list, { json: true });
  write({ first: program('first'), db: program('upgraded') });
  await listing;

  expect(await gateway.listGrants()).toMatchObject([{ rules: ['db:all'] }]);
});
