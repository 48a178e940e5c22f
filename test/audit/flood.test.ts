import { expect, onTestFinished, test } from 'vitest';
import { indexTrail } from '../../src/audit/block-index.js';
import { CallSummarizer } from '../../src/audit/call-summary.js';
import { totalCalls } from '../../src/audit/call-totals.js';
import { recordEvent } from '../../src/audit/entries.js';
import { PERIODS } from '../../src/audit/periods.js';
import { pruneTrail } from '../../src/audit/pruning.js';
import { searchTrail } from '../../src/audit/search.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { createFolder, setupClockedGateway, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { readTrail, signInOwner } from '../harness/owner.js';
import { execute, select } from '../harness/store.js';
import { manage } from '../users/setup-team.js';
import { signInAs } from '../web/levels/setup-world.js';

const sum = (entries) => entries.reduce((total, { count }) => total + count, 0);

async function callAll(client, names) {
  for (let from = 0; from < names.length; from += 30)
    await Promise.all(names.slice(from, from + 30).map((name) => client.call(name)));
}

test('a flood of refusals takes few entries, which count every one also after kill -9', async () => {
  const gateway = await setupGateway();
  const flooder = createClient(gateway, await gateway.createToken(['fx/echo'], 'flood'), { era: 'modern' });
  const other = createClient(gateway, await gateway.createToken(['fx/echo'], 'other'), { era: 'modern' });

  await callAll(flooder, Array(150).fill('fx_write'));
  await flooder.call('fx_wipe');
  await callAll(
    flooder,
    Array.from({ length: 150 }, (_, index) => `guess_${index}`),
  );
  await other.call('fx_other');
  await gateway.stop('SIGKILL');

  const calls = readTrail(gateway, 'call');
  expect(calls.length).toBeLessThanOrEqual(41);
  expect(sum(calls)).toBe(302);
  expect(sum(calls.filter(({ name }) => name === 'fx_write'))).toBe(150);
  expect(calls.map(({ name }) => name)).toEqual(expect.arrayContaining(['fx_wipe', 'fx_other']));
  expect((await gateway.run('audit')).stdout).toMatch(/refused {2}"flood" {2}"fx_write".* 131 times/);
});

test('the chart and the Activity page count folded refusals', async () => {
  const gateway = await setupClockedGateway();
  const client = createClient(gateway, await gateway.createToken(['fx/echo']), { era: 'modern' });
  const readTotal = () =>
    select(
      gateway,
      `select cast(sum("calls") as int) as n from "callTotals" where "stepMs" = 3600000 and "server" = ''`,
    )[0].n;

  await callAll(client, Array(60).fill('fx_write'));
  gateway.clock.advance(60_000);
  await expect.poll(readTotal).toBe(60);

  expect((await (await signInOwner(gateway)).get('/dashboard/activity')).text).toContain('41 times');
});

test("a member's daily limit on changes stops everything but revoking", async () => {
  const gateway = await setupClockedGateway({ config: { limits: { memberChangesPerDay: 3 } } });
  const team = manage(gateway);
  for (const name of ['bob', 'mia']) await team.add(name, { ceiling: ['*'] });
  const [bob, mia] = [await signInAs(gateway, 'bob'), await signInAs(gateway, 'mia')];
  const owner = await signInAs(gateway, 'owner');
  const create = (browser, name) =>
    browser.post('/dashboard/agents/new', { name, lifetime: '90', access: '*' });

  for (const name of ['a', 'b', 'c']) expect((await create(bob, name)).text).toContain('gth_agent_');
  const [{ id }] = await team.list('tokens');

  const refused = await create(bob, 'd');
  expect(refused).toMatchObject({ status: 429, text: expect.stringContaining('memberChangesPerDay') });
  for (const path of [`/dashboard/clients/${id}`, '/consent', '/asks/any'])
    expect((await bob.post(path)).status, path).toBe(429);
  await bob.post(`/dashboard/agents/${id}/revoke`);
  expect(await team.list('tokens')).toHaveLength(2);
  expect((await create(mia, 'a')).text).toContain('gth_agent_');
  for (const name of ['a', 'b', 'c', 'd']) expect((await create(owner, name)).text).toContain('gth_agent_');

  gateway.clock.advance(86_400_000);
  expect((await create(bob, 'd')).text).toContain('gth_agent_');
});

async function setupTrail() {
  const dataDir = createFolder();
  const { db, close } = await openStore(dataDir, systemClock);
  onTestFinished(close);
  const now = Date.now();
  const bounds = { earliest: now, latest: now, uptime: 0 };
  return {
    db,
    dataDir,
    now,
    /** `grant` is SQL, in which `i` counts the entries. */
    add: (count, user, grant, at = now) =>
      execute(
        { dataDir },
        `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count})
        insert into "auditEntries" ("at", "kind", "outcome", "userId", "grantId", "name")
        select ${at}, 'call', 'ok', '${user}', ${grant}, 'n' || i from n`,
      ),
    prune: (keep) => pruneTrail(db, { keep, keepMs: 86_400_000, bounds, now }),
    read: (kind, column, value) =>
      readTrail({ dataDir }, kind).filter((entry) => !column || entry[column] === value),
  };
}

test('past the count the heaviest grant loses its oldest entries first', async () => {
  const { add, prune, read } = await setupTrail();
  add(10, 'owner', "'quiet'");
  add(2500, 'owner', "'busy'");

  await prune(100);
  add(20, 'owner', "'quiet'");
  await Promise.all([prune(100), prune(100)]);

  expect(read('call', 'grantId', 'quiet')).toHaveLength(30);
  expect(read('call', 'grantId', 'busy').map(({ name }) => name)).toStrictEqual(
    Array.from({ length: 70 }, (_, index) => `n${2431 + index}`),
  );
  expect(read('pruning')).toMatchObject([{ outcome: 'too many', detail: 'grant busy', count: 2430 }]);
});

test("a user who spreads calls over many grants pushes out none of another's", async () => {
  const { add, prune, read } = await setupTrail();
  add(50, 'owner', "'own'");
  add(1500, 'eve', "'g' || (i % 300)");

  await prune(100);

  expect(read('call', 'userId', 'owner')).toHaveLength(50);
  expect(read('call', 'userId', 'eve').length).toBeLessThanOrEqual(51);
  expect(read('pruning').length).toBeLessThanOrEqual(21);
  expect(sum(read('pruning')) + read('call').length).toBe(1550);
});

test("decisions and a grant's history are never pruned by count", async () => {
  const { db, now, add, prune, read } = await setupTrail();
  const kinds = ['grant', 'decision', 'revocation'] as const;
  for (const kind of kinds) await recordEvent(db, now, { kind, outcome: 'any', grantId: 'busy' });
  add(50, 'owner', "'busy'");

  await prune(1);

  expect(read(undefined).map(({ kind }) => kind)).toStrictEqual([...kinds, 'call', 'pruning']);
});

test("a client's chart counts the calls from before the clock was set back and corrected", async () => {
  const { db, now, add } = await setupTrail();
  add(5, 'owner', "'g'");
  await totalCalls(db, now);
  add(50, 'owner', "'g'", now - 365 * 86_400_000);
  add(2, 'owner', "'g'");

  const { total } = await new CallSummarizer(db).summarize({ client: 'g' }, PERIODS.hour, now);

  expect(total.calls).toBe(7);
});

test('a pruned flood no longer hides older entries from a search', async () => {
  const { db, now, add, prune, dataDir } = await setupTrail();
  add(1, 'owner', "'quiet'");
  add(1000, 'eve', "'busy'");
  // As a far longer flood leaves it.
  execute(
    { dataDir },
    `insert into "auditEntries" ("id", "at", "kind", "outcome", "userId") values (150000, ${now}, 'grant', 'created', 'eve')`,
  );
  await indexTrail(db);

  await prune(3);

  expect((await searchTrail(db, {}, 50)).entries.map(({ id }) => id)).toContain(1);
  expect((await searchTrail(db, { client: 'quiet' }, 50)).entries).toHaveLength(1);
  expect(select({ dataDir }, `select "start" from "auditBlocks" where "key" = 'client busy'`)).toHaveLength(
    1,
  );
});
