import { expect, test } from 'vitest';
import { setupInProcessGateway } from '../harness/gateway.js';
import { readTrail, signInOwner } from '../harness/owner.js';

test('each change on the Webhooks pages is audited, without the URL or the secret', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {}, webhooks: {} } });
  const owner = await signInOwner(gateway);
  const post = async (path, fields = {}) => (await owner.post(path, fields)).headers.location;
  const url = await post('/dashboard/webhooks/urls', { port: 3000 });
  await post(`${url}/settings`, { label: 'shop' });
  await post(`${url}/secret`, { secret: 'hush-hush' });
  const event = await post(`${url}/test`, { provider: 'github' });
  await post(`${event}/replay`);
  await post(`${event}/skip`);
  await post(`${url}/delete`);

  const entries = readTrail(gateway, 'config');
  expect(entries.map(({ outcome }) => outcome).join(' ')).toBe(
    'created updated updated sent sent skipped deleted',
  );
  expect(JSON.stringify(entries)).not.toMatch(/hush|[0-9a-f]{32}/);
});
