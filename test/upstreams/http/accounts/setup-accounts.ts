import { expect } from 'vitest';
import { setupInProcessGateway } from '../../../harness/gateway.js';
import { postForm, send } from '../../../harness/http.js';
import { createClient } from '../../../harness/mcp.js';
import { cookiesOf, sessionHeaders } from '../../../harness/owner.js';
import { manage } from '../../../users/setup-team.js';
import { browse, setupOIDCIssuer } from '../oauth/oidc-issuer.js';
import { setupRemoteServer } from '../oauth/remote-server.js';

export const LINK_TOOL = 'notes_gatehouse_link';
export const UNLINK_PATH = `/dashboard/accounts/${Buffer.from('notes').toString('base64url')}/unlink`;
export const TAKES_URLS = { elicitation: { url: {} } };

export const linkIn = (text) => /http\S+/.exec(text)?.[0];

/** A gateway whose server `notes` has an account for each user, at oidc-provider. */
export async function setupAccounts({
  entry = {},
  env = {},
  settings = {},
  start = setupInProcessGateway,
} = {}) {
  const issuer = await setupOIDCIssuer();
  const remote = await setupRemoteServer({ issuer: issuer.url, identify: issuer.identify, isPersonal: true });
  const config = { ...settings, mcpServers: { notes: { url: remote.url, account: 'user', ...entry } } };
  const gateway = await start({ config, env });
  const team = manage(gateway);

  async function signIn(name) {
    const [link] = (await team.command('.login', '', { user: name })).stdout.split('\n');
    const { origin } = new URL(link);
    const response = await postForm(gateway, '/dashboard/sign-in', { link }, { origin });
    const cookie = cookiesOf(response);
    const ownerKey = /data-owner-key="([^"]+)"/.exec(response.text)?.[1] ?? '';
    const browser = {
      get(url, at = gateway) {
        const { pathname, search } = new URL(url, origin);
        return send(at, pathname + search, { headers: sessionHeaders(cookie, ownerKey) });
      },
      post: (path, fields = {}, at = gateway) =>
        postForm(at, path, { ...fields, ownerKey }, { origin, cookie }),
      /** As far as the URL that the authorization server returns the browser to. */
      async begin(who, at = gateway) {
        const posted = await browser.post('/dashboard/accounts/link', { server: 'notes' }, at);
        expect(posted.headers.location, posted.text).toContain(issuer.url);
        return browse(posted.headers.location, { who, stopAt: '/callback/upstream' });
      },
      async link(who) {
        const returned = await browser.get(await browser.begin(who));
        expect(returned.headers.location, returned.text).toBe('/dashboard/accounts');
      },
    };
    return browser;
  }

  /** A member with a token, a client and a signed-in browser. */
  async function addUser(name, { ceiling = ['*'], allow = ['*'], ...options } = {}) {
    await team.add(name);
    await team.setCeiling(name, ...ceiling);
    const token = await team.token(name, { allow });
    const client = createClient(gateway, token, options);
    await client.initialize();
    return { token, client, browser: await signIn(name) };
  }

  return { issuer, remote, config, gateway, team, signIn, addUser };
}
