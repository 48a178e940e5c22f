import { setImmediate } from 'node:timers/promises';

/** Runs the code of `gatehouse tokens create` in the test's process, which saves starting one. */
export async function createToken({ dir, env }, allow: string[], name: string) {
  const [{ create }, { loadConfig }, { createOutput }] = await Promise.all([
    import('../../src/cli/commands/tokens.js'),
    import('../../src/config/loader.js'),
    import('../../src/platform/output.js'),
  ]);
  // A gateway in this process must first finish its transaction, since SQLite would wait for it by blocking.
  await setImmediate();
  let stdout = '';
  const output = createOutput({ stdout: { write: (text) => (stdout += text) }, stderr: { write() {} } });
  await create(loadConfig({ flags: {}, env, cwd: dir }), { allow }, output, name);
  output.flush();
  return stdout.trim();
}
