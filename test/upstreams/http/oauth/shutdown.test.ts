import { expect, test } from 'vitest';
import { systemClock } from '../../../../src/platform/clock.js';
import { isAlive, setupGateway, setupInProcessGateway } from '../../../harness/gateway.js';
import { send } from '../../../harness/http.js';
import { createClient } from '../../../harness/mcp.js';
import { setupProtectedServer } from './setup-sign-in.js';

const entry = (issuer) => ({
  oauth: { grantType: 'client_credentials', issuer, clientId: 'robot', clientSecret: 'its-secret' },
});

/** A request to a token endpoint may take 20 s. */
const BEFORE_THE_TIMEOUT = { timeout: 14_000 };

test('a token endpoint that hangs does not keep the gateway from stopping', async () => {
  const { issuer, remote, config } = await setupProtectedServer({ entry });
  issuer.intercept = () => new Promise(() => {});
  const api = { spec: `${remote.origin}/openapi.json`, ...entry(issuer.origin) };
  const gateway = await setupGateway({ config: { mcpServers: { api, ...config.mcpServers } } });
  await expect.poll(issuer.tokenForms).toHaveLength(2);

  const stopped = gateway.stop();

  await expect.poll(() => isAlive(gateway.pid), BEFORE_THE_TIMEOUT).toBe(false);
  expect(await stopped).toBe(0);
});

test('tokens that arrive while the gateway stops are kept for its next start', async () => {
  const { issuer, config } = await setupProtectedServer({ entry });
  let answer = () => {};
  issuer.intercept = () => new Promise<void>((resolve) => (answer = resolve));
  // The wait for the tokens then outlasts a busy machine's delays.
  const clock = { ...systemClock, after: (ms, run) => systemClock.after(ms >= 2000 ? 60_000 : ms, run) };
  const gateway = await setupInProcessGateway({ config, options: { clock } });
  await expect.poll(issuer.tokenForms).toHaveLength(1);

  const stopped = gateway.stop();
  await expect.poll(() => send(gateway, '/healthz').catch(() => 'closed')).toBe('closed');
  issuer.intercept = undefined;
  answer();
  await stopped;
  await gateway.start();

  expect(await createClient(gateway, await gateway.createToken()).callText('notes_whoami')).toBe('ada');
  expect(issuer.tokenForms()).toHaveLength(1);
});
