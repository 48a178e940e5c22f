import { expect, test, vi } from 'vitest';
import { dropCredentials } from '../../../../src/upstreams/http/oauth/credential-store.js';
import { createCredentials } from '../../../../src/upstreams/http/oauth/credentials.js';
import { sendJSON } from './remote-server.js';
import { setupSignIn } from './setup-sign-in.js';

const HOUR = 3_600_000;
const FIRST = 'Bearer access-1';
const SECOND = 'Bearer access-2';

async function setupSignedIn(options = {}) {
  const setup = await setupSignIn(options);
  await setup.signIn();
  const refreshes = () => setup.issuer.tokenForms().filter((form) => form.grant_type === 'refresh_token');
  return { ...setup, refreshes };
}

const many = (task) => Promise.all(Array.from({ length: 20 }, task));
const refuseWith = (status, body) => (response) => sendJSON(response, status, body) ?? true;
const hangUp = (response) => response.destroy();

test('there is no authorization until a sign-in, which listeners hear of', async () => {
  const { credentials, signIn } = await setupSignIn();
  const [listening, stopped] = [vi.fn(), vi.fn()];
  credentials.onSignIn(listening);
  credentials.onSignIn(stopped)();
  expect(await credentials.authorization()).toBeUndefined();
  expect(await credentials.renew(undefined)).toBe(false);

  await signIn();

  expect(await credentials.authorization()).toBe(FIRST);
  expect([listening.mock.calls.length, stopped.mock.calls.length]).toStrictEqual([1, 0]);
});

test('a token about to expire is refreshed once for all who wait', async () => {
  const { credentials, clock, refreshes, remote } = await setupSignedIn();
  clock.advance(HOUR - 30_000);
  expect(new Set(await many(credentials.authorization))).toStrictEqual(new Set([SECOND]));
  expect(refreshes()).toMatchObject([{ refresh_token: 'refresh-1', resource: remote.url }]);
});

test('a rejected token is refreshed once, for two connections and for a latecomer', async () => {
  const { credentials, context, server, refreshes } = await setupSignedIn();
  const both = [credentials, createCredentials(server, context)];
  expect(await many((_, index) => both[index % 2].renew(FIRST))).not.toContain(false);
  expect(await credentials.renew(FIRST)).toBe(true);
  expect(refreshes()).toHaveLength(1);
});

test('each refresh uses the newest refresh token that was issued', async () => {
  const { credentials, issuer, refreshes } = await setupSignedIn();
  await credentials.renew(FIRST);
  issuer.answer = { refresh_token: undefined };
  await credentials.renew(SECOND);
  await credentials.renew('Bearer access-3');
  expect(refreshes().map((form) => form.refresh_token)).toStrictEqual([
    'refresh-1',
    'refresh-2',
    'refresh-2',
  ]);
});

test('a dead refresh token ends the sign-in, with one warning that names the command', async () => {
  const { credentials, issuer, warnings, refreshes } = await setupSignedIn();
  issuer.intercept = refuseWith(400, { error: 'invalid_grant', error_description: 'refresh-1 is revoked' });
  expect(await many(() => credentials.renew(FIRST))).not.toContain(true);
  expect(await credentials.renew(FIRST)).toBe(false);
  expect(await credentials.authorization()).toBeUndefined();
  expect(refreshes()).toHaveLength(1);
  expect(warnings).toStrictEqual([expect.stringContaining('Run "gatehouse servers auth notes"')]);
  expect(warnings[0]).not.toContain('refresh-1');
});

test.for([
  ['hangs up', hangUp],
  ['answers 503', refuseWith(503, 'no capacity for refresh-1')],
  ['answers nonsense', refuseWith(200, [])],
])('an authorization server that %s costs only one failed refresh', async ([, intercept]) => {
  const { credentials, issuer, clock, warnings, refreshes } = await setupSignedIn();
  issuer.intercept = intercept;
  clock.advance(HOUR);
  for (const error of await many(() => credentials.authorization().catch((reason) => reason))) {
    expect(error.message).toMatch(/^the sign-in could not be renewed: (?!.*refresh-1)/);
  }
  expect(refreshes()).toHaveLength(1);

  issuer.intercept = undefined;
  expect(await credentials.authorization()).toBe(SECOND);
  expect(warnings).toStrictEqual([]);
});

test('a token that is still good is used while its early refresh fails', async () => {
  const { credentials, issuer, clock, refreshes } = await setupSignedIn();
  issuer.intercept = hangUp;
  clock.advance(HOUR - 50_000);
  expect([await credentials.authorization(), await credentials.authorization()]).toStrictEqual([
    FIRST,
    FIRST,
  ]);
  expect(refreshes()).toHaveLength(1);
});

test('a sign-in that is made during a refresh outlives its failure', async () => {
  const { credentials, issuer, signIn, warnings } = await setupSignedIn();
  issuer.intercept = async (response) => {
    issuer.intercept = undefined;
    await signIn();
    return refuseWith(400, { error: 'invalid_grant' })(response);
  };
  expect(await credentials.renew(FIRST)).toBe(true);
  expect(await credentials.authorization()).toBe(SECOND);
  expect(warnings).toStrictEqual([]);
});

test('a changed URL or name gets no token, even from a row that was moved', async () => {
  const { context, server, refreshes } = await setupSignedIn();
  const moved = createCredentials({ ...server, url: `${server.url}2` }, context);
  expect(await moved.authorization()).toBeUndefined();
  expect(await moved.renew(FIRST)).toBe(false);
  await context.store.db.updateTable('upstreamCredentials').set({ server: 'other' }).execute();
  expect(await createCredentials({ ...server, name: 'other' }, context).authorization()).toBeUndefined();
  expect(refreshes()).toStrictEqual([]);
});

test('with OAuth switched off, a stored token is not sent', async () => {
  const { context, server } = await setupSignedIn();
  expect(await createCredentials({ ...server, oauth: false }, context).authorization()).toBeUndefined();
});

test('a client secret that was rotated in the config is used for the next refresh', async () => {
  const oauth = { clientId: 'me', clientSecret: 'old' };
  const { context, server, issuer } = await setupSignedIn({ entry: { oauth } });
  await createCredentials({ ...server, oauth: { ...oauth, clientSecret: 'new' } }, context).renew(FIRST);
  expect(issuer.requests.at(-1).headers.authorization).toBe(`Basic ${btoa('me:new')}`);
});

test('dropping the credentials also ends a link that waits', async () => {
  const { context, server, start, finish } = await setupSignedIn();
  const link = await start();
  await dropCredentials(context.store.db, 'notes');
  expect(await finish(link)).toBeUndefined();
  expect(await createCredentials(server, context).authorization()).toBeUndefined();
});
