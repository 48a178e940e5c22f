import { expect, test } from 'vitest';
import { fixture, setupInProcessGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { signInOwner } from '../harness/owner.js';
import { connectAgent } from './oversight-setup.js';

async function setupHome(mcpServers: object) {
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const owner = await signInOwner(gateway);
  async function readHome() {
    const { text } = await owner.follow(await owner.get('/dashboard'));
    return /<main.*<\/main>/s.exec(text)[0].replace(/(<[^>]*>|\s)+/g, ' ');
  }
  return { gateway, owner, readHome };
}

test('the owner lands on what is down, what waits and what failed', async () => {
  const { gateway, readHome } = await setupHome({
    fx: fixture({ tools: ['echo', 'write'] }, { ask: ['write'] }),
    broken: { command: 'no-such-program' },
    off: { command: 'no-such-program', disabled: true },
  });
  const agent = await connectAgent(gateway);
  await agent.call('fx_echo', { text: 'hello' });
  await agent.call('fx_unknown', {});
  await agent.hold('fx_write', {});

  await expect.poll(readHome).toMatch(/1 server is down\..*1 of 2 Servers up 1 Waiting 3 Calls.* 1 Failed/);
  expect(await readHome()).toMatch(/1 call to approve or deny.*broken .*no-such-program.*Lately.*write/);
});

test('a next step is listed until it has been taken', async () => {
  const { gateway, readHome } = await setupHome({});
  expect(await readHome()).toMatch(/Add your servers.*Connect a client.*Add a passkey.*Get a public URL/);

  await gateway.createToken();

  expect(await readHome()).not.toContain('Connect a client');
});

test('a live page’s update leaves a notice for the page that it is meant for', async () => {
  const { owner } = await setupHome({});
  const posted = await owner.post('/dashboard/waiting/accept', { server: 'none' });

  const update = await owner.follow({ headers: { ...posted.headers, location: '/dashboard/home?live=' } });

  expect(update.text).toContain('id="waiting-count"');
  expect(update.headers['set-cookie']).toBeUndefined();
});

test('a live page’s poll is logged unless its answer is empty', async () => {
  const { gateway, owner } = await setupHome({});
  const poll = (etag = '') =>
    send(gateway, '/dashboard/home?live=', { headers: { ...owner.headers, 'if-none-match': etag } });

  const { etag } = (await poll()).headers;
  expect(await poll(etag)).toMatchObject({ status: 304, text: '' });
  await gateway.createToken();
  expect((await poll(etag)).text).toContain('Lately');

  await expect
    .poll(() => gateway.stderr.match(/(?<=GET \/dashboard\/home )\d+/g))
    .toStrictEqual(['200', '200']);
});
