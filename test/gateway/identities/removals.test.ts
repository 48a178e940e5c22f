import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { remove, rename } from '../../../src/cli/commands/servers.js';
import * as tunnels from '../../../src/features/tunnel/commands.js';
import { setupFolder } from '../../harness/gateway.js';
import { program, runCommand, setupServers } from './setup-servers.js';

test('a grant of everything keeps asking when its server is removed by command and added again', async () => {
  const gateway = await setupServers({ db: program('db') });
  const client = await gateway.addClient({ allow: ['*'], ask: ['db/write'] });
  await gateway.addClient({ allow: ['db:all'], ask: ['db/write'] });

  await runCommand(gateway, remove, {}, 'db');
  expect(await client.attempt('db_write')).not.toBe('ran');
  await expect.poll(() => gateway.stdout).toContain('"db" was removed');
  await gateway.save({ store: program('upgraded') });

  expect(await client.attempt('store_write')).toBe('approval_required');
  expect((await gateway.listGrants())[1]).toMatchObject({ rules: [], ask: [] });
});

test('a grant of everything keeps asking when its tunnel is revoked and created again', async () => {
  const gateway = await setupServers({});
  await runCommand(gateway, tunnels.create, {}, 'nas');
  await gateway.addClient({ allow: ['*'], ask: ['nas/wipe'] });

  await runCommand(gateway, tunnels.revoke, {}, 'nas');
  await runCommand(gateway, tunnels.create, {}, 'nas');

  expect(await gateway.listGrants()).toMatchObject([{ ask: ['nas/wipe'], askedAbout: ['nas'] }]);
});

test("a rename is refused if the client's own rules would stop applying", async () => {
  const folder = setupFolder({ env: { GATEHOUSE_CONFIG: 'settings.json' } });
  const path = join(folder.dir, 'settings.json');
  const write = (entry) =>
    writeFileSync(
      path,
      JSON.stringify({ mcpServers: { db: program('db', entry) }, permissions: { deny: ['mcp__db__write'] } }),
    );
  const run = () => runCommand(folder, rename, { operands: ['store'] }, 'db');

  write({});
  await expect(run()).rejects.toThrow(/Add "write" to "hide"/);
  expect(readFileSync(path, 'utf8')).not.toContain('"store"');
  write({ hide: ['write'] });
  expect(await run()).toContain('Renamed');
});
