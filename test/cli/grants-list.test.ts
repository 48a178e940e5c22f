import { expect, test } from 'vitest';
import { setupFolder } from '../harness/gateway.js';

test('the list of grants shows a call limit', async () => {
  const { run } = setupFolder({ config: {} });
  await run('tokens', 'create', 'ci', '--allow', '*', '--calls-per-minute', '30');

  expect((await run('grants', 'list')).stdout).toContain('(30 calls a minute)');
});
