import Module from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readDeclaredRoles } from '../../src/upstreams/declared-roles.js';

// A `fault` stops a service for good, whereas a rejection only closes its socket.
test('an engine that cannot be loaded now is no fault of the declaration', async () => {
  const roles = { viewer: ['(list|find)_.+'] };
  const load = vi.spyOn(Module.prototype, 'require').mockImplementation(() => {
    throw new Error('EMFILE: too many open files');
  });
  onTestFinished(() => load.mockRestore());
  await expect(readDeclaredRoles(roles)).rejects.toThrow('EMFILE');
  load.mockRestore();
  expect(await readDeclaredRoles(roles)).toMatchObject({ roles: [{ name: 'viewer' }] });
});
