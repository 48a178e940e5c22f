import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/config/schema/limits.js';
import { DAY, setupAuth } from '../auth/setup-auth.js';
import { ABLE, askTool, connect, converse, FORM, fullFixture, textOf } from '../harness/full.js';
import { fixture } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, outcomeOf, postRegistration, refresh, signIn } from '../harness/oauth.js';
import { readTrail } from '../harness/owner.js';
import { createDialer, writeHead } from './raw-client.js';
import { isFull, sized } from './size.js';
import { inLanes, report, setupWatchedGateway, tally } from './watched-gateway.js';

const FEW = {
  openCallsPerGrant: 4,
  inputRounds: 2,
  waitingAsksPerGrant: 2,
  signInsPerMinute: 2,
  registrationsPerMinute: 3,
};
const limits = { ...DEFAULT_LIMITS, ...sized(FEW, {}) };

function countRows(gateway, table) {
  const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'), { readonly: true });
  onTestFinished(() => void db.close());
  return db.prepare(`select count(*) from ${table}`).pluck().get();
}

/** Tries ten times the limit: exactly the limit must be served, and the rest refused with its name. */
async function expectLimit(name, attempt, { width = 1, served = limits[name] } = {}) {
  const outcomes = [];
  await inLanes(limits[name] * 10, width, async (index) => {
    const [isServed, text] = await attempt(index);
    outcomes.push(isServed ? 'served' : (/limits\.(\w+)/.exec(text)?.[1] ?? text));
  });
  report(name, tally(outcomes));
  expect(tally(outcomes)).toStrictEqual({ served, [name]: limits[name] * 10 - served });
}

test('each limit on a count holds exactly under ten times the load', async () => {
  const gateway = await setupWatchedGateway({
    mcpServers: {
      fx: fixture({ record: false }, { ask: ['write'], timeoutMs: sized(1000, 3000) }),
      full: fullFixture({ era: 'modern' }),
    },
    limits,
  });
  const token = await gateway.createToken();
  const client = await connect(gateway, token, 'modern', ABLE);

  const ask = async (rounds) => textOf(await converse(client, 'tools/call', askTool(FORM, rounds)));
  expect(JSON.parse(await ask(limits.inputRounds))).toHaveLength(limits.inputRounds);
  expect(await ask(limits.inputRounds * 10)).toContain('limits.inputRounds');

  const plain = createClient(gateway, token);
  expect(await plain.callText('fx_hold', { key: 'never' })).toMatch(/^timeout: .*timeoutMs/);
  await expectLimit(
    'waitingAsksPerGrant',
    async (n) => {
      const text = await plain.callText('fx_write', { n });
      return [text.startsWith('approval_required'), text];
    },
    { width: 4 },
  );

  const dial = createDialer(gateway);
  await expectLimit(
    'openCallsPerGrant',
    async () => {
      const peer = await (await dial(writeHead(token, {}, 'GET /mcp'))).until('\r\n\r\n');
      if (peer.text.startsWith('HTTP/1.1 200')) return [true];
      expect(peer.text).toMatch(/^HTTP\/1.1 429[\s\S]*retry-after/);
      (await peer.until('}}')).socket.destroy();
      return [false, peer.text];
    },
    { width: 32 },
  );

  let registered: object;
  await expectLimit(
    'registrationsPerMinute',
    async () => {
      const { status, text, json } = await postRegistration(gateway);
      if (status === 201) registered = json;
      return [status === 201, text];
    },
    { width: 8 },
  );
  await expectLimit(
    'signInsPerMinute',
    async () => {
      const { status, text } = await send(gateway, buildAuthorization(registered).url);
      return [status === 302, text];
    },
    { width: 8 },
  );
  report('limits on counts', await gateway.vitals());
});

// Each token takes a process, and each registration a commit. Small cases are among the other tests.
test.runIf(isFull)('tokens, children and unapproved clients stay within their limits', async () => {
  Object.assign(limits, { agentTokensPerUser: 2, childrenPerServer: 2, unapprovedClients: 500 });
  const start = (changed) =>
    setupWatchedGateway({
      mcpServers: { full: fullFixture({}, { isolation: 'grant' }) },
      limits: { ...limits, ...changed },
    });
  const strict = await start({});
  await expectLimit('agentTokensPerUser', async (n) => {
    const { code, stderr } = await strict.run('tokens', 'create', `t${n}`, '--allow', '*');
    return [code === 0, stderr];
  });

  const gateway = await start({ agentTokensPerUser: 100, registrationsPerMinute: 1e6 });
  await expectLimit('childrenPerServer', async () => {
    const text = await createClient(gateway, await gateway.createToken()).callText('full_pid');
    return [Number(text) > 0, text];
  });
  await inLanes(limits.unapprovedClients * 10, 8, async () =>
    expect((await postRegistration(gateway)).status).toBe(201),
  );
  expect(countRows(gateway, 'oauthClient')).toBe(limits.unapprovedClients);
  report('unapprovedClients', await gateway.vitals());
});

test.runIf(isFull)('startupTimeoutMs and auditBodyBytes hold at their limits', async () => {
  const gateway = await setupWatchedGateway({
    mcpServers: {
      fx: fixture({ record: false }, { startupTimeoutMs: 5000 }),
      late: fixture({ waitFor: 'never' }, { startupTimeoutMs: 500 }),
    },
    audit: { bodies: true },
  });
  expect(gateway.stdout + gateway.stderr).toMatch(/"late".*startupTimeoutMs/);
  const client = createClient(gateway, await gateway.createToken());
  for (const bytes of [limits.auditBodyBytes - 20, limits.auditBodyBytes * 10])
    expect(await client.callText('fx_echo', { text: 'x'.repeat(bytes) })).toHaveLength(bytes);
  const { stdout } = await gateway.run('audit', '--json', '--kind', 'call');
  const entries = stdout.trim().split('\n');
  expect(entries.map((line) => JSON.parse(line).arguments.includes('cut from'))).toStrictEqual([false, true]);
});

test.runIf(isFull)('tokens and audit entries last only as long as their limits say', async () => {
  const auditEntries = 1000;
  const { accessTokenSeconds, refreshTokenDays, auditDays } = limits;
  const gateway = await setupAuth({ limits: { auditEntries } });
  const first = await signIn(gateway);
  const client = createClient(gateway, first.access_token);
  const entries = () => readTrail(gateway, 'call').length + readTrail(gateway, 'pin').length;
  await inLanes(auditEntries * 10, 16, () => client.call('fx_echo'));

  gateway.clock.advance(accessTokenSeconds * 900);
  expect(await statusOf(gateway, first.access_token)).toBe(200);
  gateway.clock.advance(accessTokenSeconds * 9100);
  expect(await statusOf(gateway, first.access_token)).toBe(401);

  gateway.clock.advance((Math.min(refreshTokenDays, auditDays) - 1) * DAY);
  await expect.poll(entries).toBe(auditEntries);
  const renewed = await refresh(gateway, first);
  expect(outcomeOf(renewed)).toBe('200');
  gateway.clock.advance(Math.max(refreshTokenDays, auditDays) * 10 * DAY);
  expect(outcomeOf(await refresh(gateway, { ...first, ...renewed.json }))).toBe('400 invalid_grant');
  await expect.poll(entries).toBe(0);
});
