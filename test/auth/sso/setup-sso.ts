import { expect } from 'vitest';
import { findUser, listUsers } from '../../../src/access/users/user-store.js';
import { withInstallation } from '../../../src/admin/installation.js';
import { loadConfig } from '../../../src/config/loader.js';
import { createOutput } from '../../../src/platform/output.js';
import type { Change } from '../../../src/store/store.js';
import { setupInProcessGateway } from '../../harness/gateway.js';
import { postForm, send } from '../../harness/http.js';
import { cookiesOf, sessionHeaders } from '../../harness/owner.js';
import { CLIENT, startMockProvider } from './mock-provider.js';

export const ADA = { sub: 'ada-1', email: 'ada@example.com', email_verified: true, groups: [] };
export const BY_HAND = { userID: 'owner', via: 'command line' };

/** A gateway that lets in example.com through a mock provider. */
export async function setupSSO(settings = {}, { config = {}, env = {}, start = setupInProcessGateway } = {}) {
  const provider = await startMockProvider();
  const sso = {
    issuer: provider.issuer,
    ...CLIENT,
    name: 'Acme',
    allow: { domains: ['example.com'] },
    ...settings,
  };
  const gateway = await start({ config: { sso, ...config }, env });

  async function begin(next = '/dashboard') {
    const path = `/dashboard/sign-in/sso?${new URLSearchParams({ next })}`;
    const response = await send(gateway, path);
    expect(response.status, response.text).toBe(302);
    return { url: response.headers.location, cookie: cookiesOf(response) };
  }

  /** The callback's answer, and the session that it began, if any. */
  async function finish(wayBack, cookie, key?) {
    const response = await send(gateway, wayBack, { headers: sessionHeaders(cookie, key) });
    const session = cookiesOf(response);
    const ownerKey = /data-owner-key="([^"]+)"/.exec(response.text)?.[1];
    return {
      ...response,
      cookie: session,
      key: ownerKey,
      isIn: session.includes('gatehouse-owner'),
      post: (path) => postForm(gateway, path, { ownerKey }, { origin: gateway.origin, cookie: session }),
    };
  }

  function change<T>(task: (change: Change) => Promise<T>): Promise<T> {
    const loaded = loadConfig({ flags: {}, env: gateway.env, cwd: gateway.dir });
    const output = createOutput({ stdout: { write() {} }, stderr: { write() {} } });
    return withInstallation(loaded, output, ({ store }) => store.transact(task));
  }

  return {
    provider,
    gateway,
    sso,
    begin,
    finish,
    change,
    async signIn(claims, options?) {
      const { url, cookie } = await begin();
      return finish(provider.authorize(url, claims, options), cookie);
    },
    async link(session, claims) {
      const left = await session.post('/dashboard/account/sso');
      expect(left.status, left.text).toBe(303);
      return finish(
        provider.authorize(left.headers.location, claims),
        `${session.cookie}; ${cookiesOf(left)}`,
        session.key,
      );
    },
    /** The user whom a session's Account page names. */
    async whoIs({ cookie, key }) {
      const { text } = await send(gateway, '/dashboard/account', { headers: sessionHeaders(cookie, key) });
      return /You are <b>(.*?)<\/b>/.exec(text)?.[1];
    },
    user: (id) => change(({ db }) => findUser(db, id)),
    names: async () => (await change(({ db }) => listUsers(db))).map(({ id }) => id),
    entries: (outcome) =>
      change(({ db }) =>
        db.selectFrom('auditEntries').selectAll().where('outcome', '=', outcome).orderBy('id').execute(),
      ),
  };
}
