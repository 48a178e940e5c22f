import { expect, test } from 'vitest';
import { setupInProcessGateway } from '../../../harness/gateway.js';
import { send } from '../../../harness/http.js';
import { createClient } from '../../../harness/mcp.js';
import { setupNotices } from '../../../harness/notices.js';
import { approve } from '../../../harness/oauth.js';
import { browse, setupOIDCIssuer } from './oidc-issuer.js';
import { setupRemoteServer } from './remote-server.js';
import { startAuthCommand } from './setup-sign-in.js';

async function setupBehindOIDC({ clients = [], entry = {}, notify = '' } = {}) {
  const issuer = await setupOIDCIssuer(clients);
  const remote = await setupRemoteServer({ issuer: issuer.url, identify: issuer.identify });
  const gateway = await setupInProcessGateway({
    config: { mcpServers: { notes: { url: remote.url, ...entry } }, notify },
  });
  const client = createClient(gateway, await gateway.createToken());

  async function signIn() {
    const { link, done } = await startAuthCommand(gateway, 'notes');
    expect(await browse(link)).toContain('Signed in to notes');
    expect((await done).code).toBe(0);
    await expect.poll(() => client.callText('notes_whoami')).toBe('ada');
  }
  return { issuer, remote, gateway, client, signIn };
}

test('a sign-in at oidc-provider works both before and after a restart', async () => {
  const { gateway, client, signIn, issuer, remote } = await setupBehindOIDC();
  await expect.poll(() => gateway.stdout).toContain('gatehouse servers auth notes');
  await signIn();
  expect(issuer.issued.access).toMatchObject([{ aud: remote.url }]);

  await gateway.stop();
  await gateway.start();

  await expect.poll(() => client.callText('notes_whoami')).toBe('ada');
});

test('calls that meet a revoked access token share one refresh', async () => {
  const { client, signIn, issuer } = await setupBehindOIDC();
  await signIn();
  await issuer.revoke('access');
  const answers = await Promise.all(Array.from({ length: 12 }, () => client.callText('notes_whoami')));
  expect(new Set(answers)).toStrictEqual(new Set(['ada']));
  expect(issuer.issued.access).toHaveLength(2);
});

test('an ended sign-in is reported with the command that mends it', async () => {
  const notices = await setupNotices();
  const { gateway, client, signIn, issuer } = await setupBehindOIDC({ notify: notices.url });
  await signIn();
  notices.received.length = 0;
  await Promise.all([issuer.revoke('access'), issuer.revoke('refresh')]);

  const { status, result } = await client.call('notes_whoami');

  expect([status, result.isError]).toStrictEqual([200, true]);
  expect(result.content[0].text).toContain('gatehouse servers auth notes');
  await expect.poll(() => gateway.stderr).toMatch(/has ended.*gatehouse servers auth notes/);
  await expect
    .poll(() => notices.received)
    .toMatchObject([{ event: 'server-sign-in', link: `${gateway.origin}/dashboard/servers` }]);
  await signIn();
});

test('a client that was registered by hand at oidc-provider signs in and refreshes', async () => {
  const registered = {
    client_id: 'by-hand',
    client_secret: 'its-secret',
    application_type: 'native',
    grant_types: ['authorization_code', 'refresh_token'],
    redirect_uris: ['http://localhost/oauth2/callback/upstream'],
  };
  const entry = { oauth: { clientId: 'by-hand', clientSecret: 'its-secret' } };
  const { client, signIn, issuer } = await setupBehindOIDC({ clients: [registered], entry });
  await signIn();
  await issuer.revoke('access');
  expect(await client.callText('notes_whoami')).toBe('ada');
  expect(issuer.issued.access).toMatchObject([{ clientId: 'by-hand' }, { clientId: 'by-hand' }]);
});

test('one gateway can use another until that one revokes the grant', async () => {
  const inner = await setupInProcessGateway();
  // Dialled by number, so its issuer, localhost, is another origin.
  const url = `http://127.0.0.1:${inner.port}/mcp`;
  const outer = await setupInProcessGateway({ config: { mcpServers: { inner: { url } } } });
  const client = createClient(outer, await outer.createToken());

  const { link, done } = await startAuthCommand(outer, 'inner');
  const returnTo = await approve(inner, link);
  expect((await send(outer, returnTo)).text).toContain('Signed in to inner');
  expect((await send(outer, returnTo)).text).toContain('This sign-in is over');
  expect((await done).code).toBe(0);
  await expect.poll(client.listNames).toContain('inner_fx_echo');
  expect((await client.call('inner_fx_echo')).result.isError).toBeFalsy();

  const [grant] = await inner.list('grants');
  await inner.run('grants', 'revoke', grant.id);
  expect((await client.call('inner_fx_echo')).result.isError).toBe(true);
  await expect.poll(() => outer.stderr).toMatch(/has ended.*gatehouse servers auth inner/);
});
