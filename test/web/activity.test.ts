import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../src/store/open-store.js';
import { fixture, setupClockedGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { signInOwner } from '../harness/owner.js';
import { select } from '../harness/store.js';
import { manage } from '../users/setup-team.js';

const MINUTE = 60_000;
const PERIODS = { hour: 60, day: 1440, week: 7 * 1440, month: 30 * 1440 };
const FAILURES = ['error', 'timeout', 'refused'];

/** The first has been relabelled, the second has signed in twice, and the last one's grant is gone. */
const CLIENTS = [
  { id: 'g1', name: 'Claude', label: 'Équipe Laptop' },
  { id: 'g2', name: 'Codex', label: null },
  { id: 'g3', name: 'Codex', label: null },
  { id: 'g4', name: 'Zed', label: null },
];

const happenings = fc.record({
  // Ages cluster around the ends of the periods, where a mistake is most likely.
  age: fc
    .tuple(
      fc.constantFrom(...Object.values(PERIODS)),
      fc.oneof(fc.nat(1100), fc.integer({ min: 960, max: 1010 })),
    )
    .map(([minutes, permille]) => minutes * 60 * permille),
  // A call is dated by its start, and written at its end.
  lateness: fc.nat(5 * MINUTE),
  kind: fc.constantFrom('call', 'call', 'call', 'call', 'decision'),
  outcome: fc.constantFrom('ok', 'ok', 'ok', 'held', ...FAILURES),
  grant: fc.constantFrom(...CLIENTS),
  userId: fc.constantFrom('owner', 'bob'),
  server: fc.constantFrom('files', 'mail', 'shell', null),
  name: fc.constantFrom('read', 'write', 'list'),
  durationMs: fc.oneof(fc.integer({ min: 1, max: 99 }), fc.constantFrom(120, 450, 2500)),
  repeats: fc.integer({ min: 1, max: 3 }),
});

const filters = fc.record({
  period: fc.constantFrom(...Object.keys(PERIODS)),
  outcome: fc.constantFrom('', '', 'any-failure', 'any-failure', 'ok', 'error'),
  client: fc.constantFrom(...Array(6).fill(''), 'claude', 'équipe laptop', 'CODEX', 'zed', 'g2'),
  server: fc.constantFrom('', '', 'files', 'mail'),
  name: fc.constantFrom('', '', '', '', 'read'),
  user: fc.constantFrom('', '', '', '', '', 'bob'),
  kind: fc.constantFrom('', 'call'),
});

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const toNumber = (text) => Number(text.replaceAll(',', ''));
const findAll = (html, pattern) => [...html.matchAll(pattern)].map((found) => found.slice(1));
const hasFailed = ({ kind, outcome }) => kind === 'call' && FAILURES.includes(outcome);

function matches(entry, { client, outcome, user, ...exact }) {
  const { id, name, label } = CLIENTS.find((grant) => grant.id === entry.grantId);
  return (
    ['kind', 'server', 'name'].every((key) => !exact[key] || exact[key] === entry[key]) &&
    (!user || user === entry.userId) &&
    (!outcome || (outcome === 'any-failure' ? hasFailed(entry) : outcome === entry.outcome)) &&
    (!client || [id, name, label].some((known) => known?.toLowerCase() === client.toLowerCase()))
  );
}

function showPercentile(calls, percent) {
  const answered = calls.filter(({ outcome }) => outcome === 'ok' || outcome === 'error');
  const sorted = answered.map(({ durationMs }) => durationMs).sort((a, b) => a - b);
  const ms = sorted[Math.ceil((sorted.length * percent) / 100) - 1];
  return ms === undefined ? '–' : ms < 1000 ? `${ms} ms` : `${ms / 1000} s`;
}

function rankTools(calls) {
  const counts = new Map();
  for (const { server, name, count } of calls.filter(({ server }) => server))
    counts.set(`${server} / ${name}`, (counts.get(`${server} / ${name}`) ?? 0) + count);
  return [...counts].sort(([a, x], [b, y]) => y - x || a.localeCompare(b)).slice(0, 5);
}

function readSummary(html) {
  const totals = findAll(html, /<dd>(?:<a [^>]+>)?([^<]+)/g).flat();
  const steps = findAll(html, /<\/th><td>([\d,]+)<\/td><td>([\d,]+)</g);
  const readRanking = (id) =>
    findAll(html.split(`id="${id}"`)[1]?.split('</ol>')[0] ?? '', /<bdi>([^<]+)<\/bdi><span>([\d,]+)/g).map(
      ([tool, count]) => [tool, toNumber(count)],
    );
  return {
    numbers: html.includes('No calls') ? ['0', '0', '–', '–'] : totals,
    chart: [0, 1].map((column) => sum(steps.map((step) => toNumber(step[column])))),
    busiest: readRanking('busiest'),
    failing: readRanking('failing'),
  };
}

test('under any filters, the numbers, the chart, the list and "gatehouse audit" agree', async () => {
  const gateway = await setupClockedGateway();
  const { add, trail } = manage(gateway);
  await add('bob');
  const owner = await signInOwner(gateway);
  const { db, close } = await openStore(gateway.dataDir, gateway.clock);
  onTestFinished(close);
  const grant = { userId: 'owner', kind: 'oauth', rules: '[]', createdAt: 1, endedAt: 1 } as const;
  await db
    .insertInto('grants')
    .values(CLIENTS.slice(0, 3).map((client) => ({ ...grant, ...client })))
    .execute();
  // The history's times then rise with its ids, as they do in a real one.
  await db.deleteFrom('auditEntries').execute();
  await db.deleteFrom('settings').where('key', 'in', ['totalledID', 'indexedID']).execute();

  const now = gateway.clock.now() + MINUTE;
  const history = fc
    .sample(happenings, { seed: 1902, numRuns: 700, unbiased: true })
    .sort((a, b) => b.age - b.lateness - (a.age - a.lateness))
    .map(({ age, lateness, grant: { id, name }, repeats, ...rest }, index) => ({
      ...rest,
      id: 1000 + index,
      at: now - age,
      grantId: id,
      client: name,
      count: rest.outcome === 'refused' ? repeats : 1,
    }));
  // The older part is totalled and indexed, and the rest is not.
  await db.insertInto('auditEntries').values(history.slice(0, 620)).execute();
  gateway.clock.advance(MINUTE);
  await expect
    .poll(() => select(gateway, `select "value" from "settings" where "key" = 'indexedID'`))
    .toStrictEqual([{ value: '1619' }]);
  vi.spyOn(gateway.clock, 'now').mockReturnValue(now);
  await db.insertInto('auditEntries').values(history.slice(620)).execute();

  for (const filter of fc.sample(filters, { seed: 1902, numRuns: 40, unbiased: true })) {
    const since = (Math.floor(now / MINUTE) - PERIODS[filter.period]) * MINUTE;
    const expected = history.filter((entry) => entry.at >= since && matches(entry, filter));
    const calls = expected.filter(({ kind }) => kind === 'call');
    const counts = [calls, calls.filter(hasFailed)].map((some) => sum(some.map(({ count }) => count)));
    const path = `/dashboard/activity?${new URLSearchParams(filter)}`;

    const pages = [];
    for (let next = path; next; next = /id="older"[^>]* href="([^"#]+)/.exec(pages.at(-1))?.[1])
      pages.push((await owner.get(next.replaceAll('&amp;', '&'))).text);
    const given = Object.fromEntries(Object.entries(filter).filter(([, value]) => value));
    const printed = await trail({ ...given, since: new Date(since).toISOString() });

    expect(
      {
        ...readSummary(pages[0].slice(pages[0].indexOf('id="chart"'), pages[0].indexOf('id="entries"'))),
        list: findAll(pages.join(), /id="entry-(\d+)"/g).map(Number),
        command: printed.map(({ id }) => id),
      },
      path,
    ).toStrictEqual({
      numbers: [...counts.map(String), showPercentile(calls, 50), showPercentile(calls, 95)],
      chart: counts,
      busiest: calls.every(hasFailed) ? [] : rankTools(calls),
      failing: rankTools(calls.filter(hasFailed)),
      list: expected.map(({ id }) => id).reverse(),
      command: expected.map(({ id }) => id),
    });
  }
});

test('each failure says why, in none of the words of the server or the client', async () => {
  const gateway = await setupClockedGateway();
  const client = createClient(gateway, await gateway.createToken());
  const content = [{ type: 'text', text: 'private words' }];
  await client.call('fx_raw', { result: JSON.stringify({ isError: true, content }) });
  const stdout = '{"jsonrpc":"2.0","id":ID,"error":{"code":-32602,"message":"private words"}}\n';
  await client.call('fx_scribble', { stdout, thenAnswer: false });
  await client.call('fx_unheard_of', { text: 'private words' });
  await client.call('fx_echo', { text: 'fine' });
  await client.call('fx_crash');

  const { text } = await (await signInOwner(gateway)).get('/dashboard/activity');

  const reasons = findAll(text, /class="why">([^<]+)/g).flat();
  expect(reasons).toStrictEqual([
    'The server was offline, or its connection broke.',
    'Nothing has this name, or the client may not use it.',
    'The server rejected the name or the arguments.',
    'The tool ran and reported an error.',
  ]);
  expect(findAll(text, /class="badge good">([^<]+)/g).flat()).toStrictEqual(['succeeded']);
  const printed = await manage(gateway).command('.audit');
  for (const reason of reasons) expect(printed.stdout).toContain(reason);
  expect(JSON.stringify(select(gateway, 'select * from "auditEntries"'))).not.toContain('private words');
});

test('the numbers say so when they count calls that were pruned from the list', async () => {
  const config = { mcpServers: { fx: fixture() }, limits: { auditEntries: 3 } };
  const gateway = await setupClockedGateway({ config });
  const client = createClient(gateway, await gateway.createToken());
  const owner = await signInOwner(gateway);
  const read = async (query = '') => (await owner.get(`/dashboard/activity${query}`)).text;
  const note = 'the list below may show fewer';
  for (const text of 'abcdef') await client.call('fx_echo', { text });
  expect(await read()).not.toContain(note);

  await expect
    .poll(() => {
      gateway.clock.advance(MINUTE);
      return read();
    })
    .toContain(note);

  await client.call('fx_echo', { text: 'kept' });
  expect(await read('?name=echo')).not.toContain(note);
});
