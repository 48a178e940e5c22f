import { expect, test } from 'vitest';
import { edit } from '../../../src/cli/commands/grants.js';
import { program, runCommand, setupServers } from './setup-servers.js';

test('an ask rule whose role is gone holds every call to its server, until it is corrected', async () => {
  const withRole = (role: string) => ({
    db: program('db', { roles: { [role]: ['write'] } }),
    other: program('other'),
  });
  const gateway = await setupServers(withRole('danger'));
  const client = await gateway.addClient({ allow: ['*'], ask: ['db:danger'] });
  expect(await client.attempt('db_echo')).toBe('ran');

  await gateway.restart(() => gateway.writeConfig({ mcpServers: withRole('risky') }));

  expect(await client.attempt('db_write')).toBe('approval_required');
  expect(await client.attempt('db_echo')).toBe('approval_required');
  expect(await client.attempt('other_write')).toBe('ran');
  const [{ id }] = await gateway.listGrants();
  await runCommand(gateway, edit, { ask: ['db:risky'] }, id);
  expect(await client.attempt('db_echo')).toBe('ran');
});
