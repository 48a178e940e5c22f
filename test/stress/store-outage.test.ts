import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { roomyConfig } from '../auth/setup-auth.js';
import { setupGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import {
  buildAuthorization,
  obtainCode,
  postRegistration,
  postToken,
  reachConsent,
  refresh,
  revoke,
  signIn,
  startSignIn,
} from '../harness/oauth.js';
import { insertLink, readTrail, signInOwner } from '../harness/owner.js';
import { isFull, sized } from './size.js';

const PRLIMIT = which.sync('prlimit', { nothrow: true });
/** A page of the write-ahead log, with its header. */
const FRAME_BYTES = 4120;

/** A gateway with one request of every kind that writes, each ready to send, and the status that it is due. */
async function setupWrites() {
  const gateway = await setupGateway({ config: roomyConfig({ refreshReuseSeconds: 0 }) });
  const { origin } = gateway;
  const owner = await signInOwner(gateway);
  const refreshed = await signIn(gateway);
  const { client } = refreshed;
  const [signedOut, replaced] = [await signIn(gateway, { client }), await signIn(gateway, { client })];
  await signIn(gateway, { client });
  const [replace, unwanted] = readTrail(gateway, 'grant')
    .slice(-2)
    .map(({ grantId }) => grantId);
  const code = await obtainCode(gateway, client);
  const waiting = await startSignIn(gateway, buildAuthorization(client).url);
  const consent = await reachConsent(gateway, buildAuthorization(client).url);
  const link = await insertLink(gateway);
  const writes: [name: string, status: number, post: () => ReturnType<typeof send>][] = [
    ['a registration', 201, () => postRegistration(gateway)],
    ['an authorization', 302, () => send(gateway, buildAuthorization(client).url)],
    ['an approval code', 303, () => postForm(gateway, waiting.loginURL, { code: waiting.code }, { origin })],
    ['a consent', 303, () => consent.submit({ decision: 'approve', access: '*', replace })],
    ['a code exchange', 200, () => postToken(gateway, client, code)],
    ['a refresh', 200, () => refresh(gateway, refreshed)],
    ['a revocation', 200, () => revoke(gateway, client, signedOut.refresh_token)],
    ['a login link', 200, () => postForm(gateway, '/dashboard/sign-in', { link }, { origin })],
    ['the Revoke button', 303, () => owner.post(`/dashboard/clients/${unwanted}/revoke`)],
  ];

  const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'));
  onTestFinished(() => void db.close());
  const tables = db.prepare(`select name from sqlite_schema where type = 'table'`).pluck().all();
  const dump = () => tables.map((table) => db.prepare(`select * from "${table}"`).all());
  const mcp = createClient(gateway, refreshed.access_token);
  await gateway.settled();
  expect(await mcp.callText('fx_write')).toBe('written');
  return { gateway, owner, writes, db, dump, mcp, ended: [signedOut, replaced] };
}

function expectRefusal(response, name, cause) {
  expect([name, response.status, response.headers['retry-after']]).toEqual([name, 503, '1']);
  expect(response.text, name).toMatch(cause);
}

async function expectCallsRefused({ gateway, mcp }, cause) {
  // The first finds the fault out, and so has run.
  for (const [status, fate] of [
    [200, /although the call has run/],
    [503, /not sent/],
  ]) {
    const answer = await mcp.call('fx_write');
    expect(answer.status).toBe(status);
    expect(answer.text).toMatch(fate);
    expect(answer.text).toMatch(cause);
  }
  expect(gateway.received('tools/call')).toHaveLength(2);
}

async function expectRecovered({ gateway, mcp, ended }) {
  expect(await mcp.callText('fx_write')).toBe('written');
  expect(readTrail(gateway, 'call').map(({ outcome }) => outcome)).toEqual([
    'ok',
    'ok',
    'audit_failed',
    'ok',
  ]);
  for (const { access_token } of ended) expect(await statusOf(gateway, access_token)).toBe(401);
}

test('a database that another process locks refuses only writes, until it is free', async () => {
  const setup = await setupWrites();
  const { gateway, owner, writes, db, dump, mcp } = setup;
  db.exec('begin immediate');
  const before = dump();
  let answered = 0;
  const refusals = writes.map(async ([name, , post]) => {
    const response = await post();
    answered++;
    expectRefusal(response, name, /database is locked/);
  });
  const calls = expectCallsRefused(setup, /database is locked/);

  // Had a write stopped the event loop or kept the connection, its answer would come before these.
  const probeMs = [];
  for (let round = 0; round < sized(3, 30); round++) {
    const startedAt = performance.now();
    expect((await send(gateway, '/healthz')).status).toBe(200);
    probeMs.push(performance.now() - startedAt);
  }
  expect((await owner.get('/dashboard/clients')).status).toBe(200);
  expect(await mcp.listNames()).toContain('fx_write');
  expect(answered).toBe(0);
  await Promise.all([...refusals, calls]);

  db.exec('rollback');
  expect(dump()).toEqual(before);
  for (const [name, status, post] of writes) expect((await post()).status, name).toBe(status);
  await expectRecovered(setup);
  if (isFull)
    console.log(`locked: the slowest of ${probeMs.length} probes took ${Math.max(...probeMs).toFixed(0)} ms`);
});

test.skipIf(!PRLIMIT)('a write that meets a full disk at any point is refused whole', async () => {
  const setup = await setupWrites();
  const { gateway, owner, writes, db, dump } = setup;
  const limitFiles = (bytes) => execFileSync(PRLIMIT, [`--pid=${gateway.pid}`, `--fsize=${bytes}:`]);
  let refusals = 0;

  for (const [name, status, post] of writes) {
    // The log starts again, so that the limit is the room that this write has.
    db.pragma('wal_checkpoint(truncate)');
    expect(statSync(`${db.name}-wal`).size).toBe(0);
    const before = dump();
    for (let frames = 0; ; frames += sized(4, 1)) {
      limitFiles(frames * FRAME_BYTES);
      const response = await post();
      if (frames > 0 && response.status === status) break;
      expectRefusal(response, name, /disk is full/);
      expect(dump(), `${name} with room for ${frames} pages`).toEqual(before);
      refusals++;
    }
    limitFiles('unlimited');
  }

  limitFiles(0);
  await expectCallsRefused(setup, /disk/);
  for (const page of ['clients', 'activity'])
    expect((await owner.get(`/dashboard/${page}`)).status).toBe(200);
  limitFiles('unlimited');
  await expectRecovered(setup);
  if (isFull) console.log(`full disk: ${writes.length} kinds of write were refused at ${refusals} points`);
});
