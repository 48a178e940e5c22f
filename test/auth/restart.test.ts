import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { FIXTURE, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { statusOf } from '../harness/mcp.js';
import {
  buildAuthorization,
  obtainCode,
  outcomeOf,
  postToken,
  reachConsent,
  refresh,
  signIn,
} from '../harness/oauth.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';
import { failInserts, roomyConfig } from './setup-auth.js';

test('every client, token, code and open consent outlasts kill -9', async () => {
  const gateway = await setupGateway({ config: roomyConfig() });
  const metadata = { token_endpoint_auth_method: 'client_secret_post' };
  const session = await signIn(gateway, { metadata });
  const { client } = session;
  const code = await obtainCode(gateway, client);
  const consent = await reachConsent(gateway, buildAuthorization(client).url);

  // A refresh writes these in turn. Failing one leaves the store as a crash just before it would.
  const interrupted = [];
  for (const table of ['oauthRefreshToken', 'oauthAccessToken', 'rotations']) {
    const victim = await signIn(gateway, { client });
    const undo = failInserts(gateway, table);
    expect((await refresh(gateway, victim)).status).toBe(503);
    undo();
    interrupted.push(victim);
  }
  const successor = (await refresh(gateway, session)).json;
  await gateway.stop('SIGKILL');
  await gateway.start();

  for (const { access_token } of [session, successor, ...interrupted]) {
    expect(await statusOf(gateway, access_token)).toBe(200);
  }
  // The answer to the last refresh may have been lost with the process.
  expect((await refresh(gateway, session)).json.refresh_token).toBe(successor.refresh_token);
  for (const survivor of [{ client, ...successor }, ...interrupted]) {
    const renewed = await refresh(gateway, survivor);
    expect(await statusOf(gateway, renewed.json.access_token)).toBe(200);
  }
  expect(outcomeOf(await postToken(gateway, client, code))).toBe('200');
  expect((await consent.submit({ decision: 'approve' })).headers.location).toContain('code=');
});

test.skipIf(IS_ON_POSTGRES)(
  'only an answer that a crash kept from its client is given again, once',
  async () => {
    const gateway = await setupGateway({ config: roomyConfig({ refreshReuseSeconds: 0 }) });
    const [unanswered, answered] = [await signIn(gateway), await signIn(gateway)];
    const { client } = unanswered;
    const code = await obtainCode(gateway, client);
    await refresh(gateway, answered);
    await send(gateway, '/healthz');

    // The record of an unsent answer stays, as it does when the process dies before sending.
    const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'));
    db.exec('create trigger staged before delete on "unsentAnswers" begin select raise(ignore); end');
    const lost = [await refresh(gateway, unanswered), await postToken(gateway, client, code)];
    await gateway.stop('SIGKILL');
    db.exec('drop trigger staged').close();
    await gateway.start();

    const retry = async () => [await refresh(gateway, unanswered), await postToken(gateway, client, code)];
    const tokensOf = (answers) => answers.map(({ json }) => json.access_token);
    expect(tokensOf(await retry())).toEqual(tokensOf(lost));
    for (const token of tokensOf(lost)) expect(await statusOf(gateway, token)).toBe(200);
    for (const reuse of [...(await retry()), await refresh(gateway, answered)])
      expect(outcomeOf(reuse)).toBe('400 invalid_grant');
  },
);

test.skipIf(IS_ON_POSTGRES)(
  'an answer that reached its client by a retry is not given again after a restart',
  async () => {
    const gateway = await setupGateway({ config: roomyConfig() });
    const session = await signIn(gateway);
    const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'));
    // As when the client hangs up before the first answer.
    db.exec('create trigger staged before delete on "unsentAnswers" begin select raise(ignore); end');
    await refresh(gateway, session);
    await send(gateway, '/healthz');
    db.exec('drop trigger staged').close();
    expect(outcomeOf(await refresh(gateway, session))).toBe('200');

    await gateway.stop();
    gateway.writeConfig(roomyConfig({ refreshReuseSeconds: 0 }));
    await gateway.start();

    expect(outcomeOf(await refresh(gateway, session))).toBe('400 invalid_grant');
  },
);

const serving = (argument) => ['--', process.execPath, FIXTURE, argument];

test.each([
  {
    change: 'public URL',
    before: ['--public-url', 'https://old.example', ...serving('{}')],
    after: ['--public-url', 'https://new.example', ...serving('{}')],
    notice: 'the public URL changed from https://old.example to https://new.example',
    agentStatus: 200,
  },
  {
    change: 'command line',
    before: serving('{}'),
    after: serving('{"pageSize":5}'),
    notice: 'the command line differs from the one that was served before',
    agentStatus: 401,
  },
])('grants from before a changed $change work only once it is changed back', async (example) => {
  const gateway = await setupGateway({ config: {}, args: example.before });
  const session = await signIn(gateway);
  const agentToken = await gateway.createToken();
  const code = await obtainCode(gateway, session.client);
  const consent = await reachConsent(gateway, buildAuthorization(session.client).url);
  await gateway.stop();
  await gateway.start(example.after);

  await expect.poll(() => gateway.stdout).toContain(`${example.notice}, which ended`);
  expect(await statusOf(gateway, session.access_token)).toBe(401);
  expect(await statusOf(gateway, agentToken)).toBe(example.agentStatus);
  expect(outcomeOf(await refresh(gateway, session))).toBe('400 invalid_grant');
  expect(outcomeOf(await postToken(gateway, session.client, code))).toBe('400 invalid_grant');
  const { pathname, search } = new URL(consent.consentURL);
  const reopened = await send(gateway, pathname + search, { headers: { cookie: consent.cookie } });
  expect(reopened.text).toContain('This sign-in is over');
  const again = await reachConsent(gateway, buildAuthorization(session.client).url);
  expect(await again.page()).not.toContain('name="replace"');

  await gateway.stop();
  await gateway.start(example.before);
  expect(await statusOf(gateway, session.access_token)).toBe(200);
});
