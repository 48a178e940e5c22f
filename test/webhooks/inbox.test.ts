import { expect, test, vi } from 'vitest';
import { isPathAllowed } from '../../src/features/webhooks/inbox/allowed-paths.js';
import { InboxError } from '../../src/features/webhooks/inbox/model.js';
import { findOrderKey } from '../../src/features/webhooks/inbox/order-key.js';
import { OWNER_ID as ME } from '../../src/store/tables.js';
import { createTestClock } from '../harness/clock.js';
import { setupFolder } from '../harness/gateway.js';
import { openInboxAt } from './setup.js';

const DAY_MS = 86_400_000;

async function setupInbox(settings = {}, changes = {}) {
  const clock = createTestClock();
  const view = await openInboxAt(setupFolder(), { settings, clock });
  const { url } = await view.inbox.createURL(ME, 3000, changes);
  const offer = (body = '', more = {}) =>
    view.inbox.accept(ME, url.id, {
      method: 'POST',
      path: '/',
      headers: [],
      body: Buffer.from(body),
      ...more,
    });
  const add = async (body?, more?) => {
    const intake = await offer(body, more);
    if (intake.kind !== 'accepted') throw new Error(intake.message);
    return intake.event;
  };
  const listHeads = async () =>
    (
      await view.store.db
        .selectFrom('webhookEvents')
        .select('id')
        .where('isHead', '=', 1)
        .orderBy('seq')
        .execute()
    ).map(({ id }) => id);
  return {
    ...view,
    clock,
    url,
    offer,
    add,
    listHeads,
    prune: () => view.inbox.prune(new AbortController().signal),
  };
}

test('one user and port give one URL, to which a repeat applies only what it names', async () => {
  const { inbox, url } = await setupInbox({ urlsPerUser: 1 }, { label: 'shop', signingSecret: 'whsec_a' });

  expect(url.url).toMatch(/\/hooks\/[0-9a-f]{32}$/);
  expect(await inbox.createURL(ME, 3000, { replyMode: 'sync', label: undefined })).toStrictEqual({
    created: false,
    url: { ...url, replyMode: 'sync' },
  });
  expect(await inbox.readSigningSecret(ME, url.id)).toBe('whsec_a');
  expect(await inbox.updateURL(ME, url.id, { signingSecret: null })).toMatchObject({
    hasSigningSecret: false,
  });
  await expect(inbox.createURL(ME, 3001)).rejects.toThrow('webhooks.urlsPerUser');
  for (const changes of [
    { syncTimeoutSeconds: Number.NaN },
    { allowedPaths: ['stripe'] },
    { allowedPaths: ['/a/../b'] },
    { orderBy: '$.a[*]' },
    { orderBy: 'header:Authorization' },
  ])
    await expect(inbox.updateURL(ME, url.id, changes), JSON.stringify(changes)).rejects.toThrow(InboxError);
});

test("another user's URLs and events look like unknown ones", async () => {
  const { inbox, url, add, list } = await setupInbox({}, { signingSecret: 's' });
  const event = await add();
  const wait = { timeoutMs: 0 };

  expect(
    await Promise.all([
      inbox.findURL('other', url.id),
      inbox.findURLByPort('other', 3000),
      inbox.updateURL('other', url.id, { label: 'x' }),
      inbox.readSigningSecret('other', url.id),
      inbox.findEvent('other', event.id),
      inbox.readEvent('other', event.id),
      inbox.showEvent('other', event.id),
      inbox.waitForEvent('other', { channelID: url.id }, 0, wait),
      inbox.waitForEvent('other', {}, 0, wait),
      inbox.waitForAnswer('other', event.id, wait),
    ]),
  ).toStrictEqual(Array(10).fill(undefined));
  expect(await inbox.listURLs('other')).toStrictEqual([]);
  expect((await inbox.listEvents('other', { channelID: url.id }, { limit: 5 })).events).toStrictEqual([]);
  expect(await inbox.deleteURL('other', url.id)).toBe(false);
  const forged = { method: 'POST', path: '/', headers: [], body: Buffer.alloc(0) };
  expect(await inbox.accept('other', url.id, forged)).toMatchObject({ reason: 'unknown-url' });
  expect(await list()).toHaveLength(1);
});

test('a burst is stored in order, in shared commits, up to the daily cap', async () => {
  const { store, offer, list, clock } = await setupInbox({ eventsPerDay: 300 });
  const transact = vi.spyOn(store, 'transact');

  const intakes = await Promise.all(Array.from({ length: 310 }, (_, n) => offer('', { path: `/${n}` })));

  expect(transact).toHaveBeenCalledTimes(2);
  expect(intakes.slice(300)).toMatchObject(Array(10).fill({ reason: 'daily-cap' }));
  const events = (await list()).toReversed();
  expect(events.map(({ path }) => path)).toStrictEqual(Array.from({ length: 300 }, (_, n) => `/${n}`));
  expect(new Set(events.map(({ receivedAt }) => receivedAt)).size).toBe(300);
  clock.advance(DAY_MS);
  expect(await offer()).toMatchObject({ kind: 'accepted' });
});

test('paging meets each event that matches a filter once', async () => {
  const { inbox, add, answer, list } = await setupInbox();
  const paths = ['/a?x=%41', '/b', '/A?x=_41', '/a?x=%41&y', '/c', '/a?x=%41&z'];
  await Promise.all(paths.map((path) => add('', { path })));

  const first = await inbox.listEvents(ME, { pathContains: 'a?x=%4' }, { limit: 2 });
  await add('', { path: '/a?x=%41&late', method: 'PUT' });
  const second = await inbox.listEvents(ME, { pathContains: 'a?x=%4' }, { limit: 2, cursor: first.next });

  expect([...first.events, ...second.events].map(({ path }) => path)).toStrictEqual([
    paths[5],
    paths[3],
    paths[0],
  ]);
  expect(second.next).toBeUndefined();
  expect(await list({ method: 'PUT' })).toHaveLength(1);
  const [newest, ...older] = await list();
  await answer(newest);
  expect(await list({ state: 'pending' })).toStrictEqual(older);
  await expect(inbox.listEvents(ME, {}, { limit: 2, cursor: 'x' })).rejects.toThrow(InboxError);
});

test('a wait lasts only until its outcome is known or its time runs out', async () => {
  const { inbox, url, add, answer, clock } = await setupInbox();
  const old = await add('', { path: '/wanted' });
  const long = { timeoutMs: 50_000 };
  const waiting = inbox.waitForEvent(ME, { pathContains: 'wanted' }, old.receivedAt, long);
  await add('', { path: '/other' });
  const wanted = await add('', { path: '/wanted' });
  expect((await waiting).id).toBe(wanted.id);

  const [answered, unanswered] = [wanted, old].map(({ id }) => inbox.waitForAnswer(ME, id, long));
  await answer(wanted, { status: 400 });
  expect(await answered).toMatchObject({ responseStatus: 400 });
  clock.advance(50_000);
  expect(await unanswered).toMatchObject({ state: 'pending' });

  const orphaned = inbox.waitForAnswer(ME, old.id, long);
  await inbox.deleteURL(ME, url.id);
  expect(await orphaned).toBeUndefined();
});

test('retention by size and by age never prunes an undelivered event', async () => {
  const { store, inbox, url, offer, add, answer, list, clock, prune, config } = await setupInbox({
    storedBytes: 35_000,
  });
  const body = 'x'.repeat(10_000);
  const listIDs = async () => (await list()).map(({ id }) => id).toReversed();
  const [first, second, third] = [await add(body), await add(body), await add(body)];
  expect(await offer(body)).toMatchObject({ reason: 'inbox-full' });

  await answer(second, { body: 'ok' });
  await answer(third, { body: 'ok' });
  expect(await offer(body.repeat(3))).toMatchObject({ reason: 'inbox-full' });
  const fourth = await add(body);
  expect(await listIDs()).toStrictEqual([first.id, third.id, fourth.id]);

  clock.advance(29 * DAY_MS);
  await prune();
  expect(await listIDs()).toHaveLength(3);
  clock.advance(2 * DAY_MS);
  await prune();
  expect(await listIDs()).toStrictEqual([first.id, fourth.id]);

  const fifth = await add(body);
  await answer(fifth, { body });
  await answer(fifth, { body: 'again' });
  config.storedBytes = 1;
  await prune();
  expect(await listIDs()).toStrictEqual([first.id, fourth.id]);
  await inbox.deleteURL(ME, url.id);
  expect(await store.db.selectFrom('webhookUsage').selectAll().execute()).toMatchObject([
    { storedBytes: 0, pendingBytes: 0 },
  ]);
});

test('events are pruned by their real age, whatever the clock says', async () => {
  const { add, answer, list, clock, prune } = await setupInbox();
  await answer(await add('before'));
  await prune();
  for (const step of [365 * DAY_MS, -365 * DAY_MS]) {
    clock.step(step);
    await answer(await add('during'));
    await prune();
    clock.step(-step);
    await prune();
  }

  clock.advance(2 * DAY_MS);
  await prune();
  expect(await list()).toHaveLength(3);
  clock.advance(31 * DAY_MS);
  await prune();
  expect(await list()).toStrictEqual([]);
});

test('after the clock was ahead, events are dated, awaited and paged as before', async () => {
  const { inbox, add, clock } = await setupInbox();
  clock.step(365 * DAY_MS);
  const postdated = await add('ahead');
  clock.step(-365 * DAY_MS);
  const since = clock.now() - 1000;
  expect(await inbox.waitForEvent(ME, {}, since, { timeoutMs: 0 })).toBeUndefined();

  const event = await add('after');

  expect(event.receivedAt).toBeLessThanOrEqual(clock.now() + 1000);
  expect((await inbox.waitForEvent(ME, {}, since, { timeoutMs: 0 }))?.id).toBe(event.id);
  const first = await inbox.listEvents(ME, {}, { limit: 1 });
  const second = await inbox.listEvents(ME, {}, { limit: 1, cursor: first.next });
  expect([...first.events, ...second.events].map(({ id }) => id)).toStrictEqual([postdated.id, event.id]);
});

test('each ordering key has one head, also after the key is changed under pending events', async () => {
  const { inbox, url, add, answer, listHeads } = await setupInbox();
  const [a1, b1, a2] = await Promise.all(['a', 'b', 'a'].map((order) => add(JSON.stringify({ order }))));
  expect(await listHeads()).toStrictEqual([a1.id]);

  await inbox.updateURL(ME, url.id, { orderBy: '$.order' });
  await add('{"order":"b"}');
  expect(await listHeads()).toStrictEqual([a1.id, b1.id]);
  await answer(a1);
  expect(await listHeads()).toStrictEqual([b1.id, a2.id]);
});

test.each([
  ['header:X-Session', 's1'],
  ['x-session', 's1'],
  ['name', 'é'],
  ['$.data.items[1].id', '9007199254740993'],
  ['data.items.0.id', 'first'],
  ['$.data', ''],
  ['$.missing.id', ''],
])('ordering by %s gives the key "%s"', (orderBy, key) => {
  const body = Buffer.from('{"name":"\\u00e9","data":{"items":[{"id":"first"},{"id":9007199254740993}]}}');

  expect(findOrderKey(orderBy, { headers: [['X-Session', 's1']], body })).toBe(key);
  expect(findOrderKey(orderBy, { headers: [], body: body.subarray(0, 30) })).toBe('');
});

test('no spelling of a path leads out of an allow-list', () => {
  const allowed = ['/a', '/a/', '/a/b', '/a?x=/../y', '/a/v1.2/..x', '/a/caf%C3%A9%20x', '/a/x%2Fy'];
  const refused = [
    '/',
    '/ab',
    '/A',
    '//a',
    '/b?/a',
    '/%61',
    '/a/..',
    '/a/../b',
    '/a/./../b',
    '/a/%2e%2E/b',
    '/a/.%2e%2fb',
  ].concat([
    '/a/%252e%252e/b',
    '/a/..;x/b',
    '/a/x\\..\\..\\b',
    '/a/..%5cb',
    '/a/..%20/b',
    '/a/.%09./b',
    '/a/%c0%ae%c0%ae/b',
    '/a/%u002e./b',
    '/a/..#',
  ]);

  expect(allowed.filter((path) => !isPathAllowed(['/a'], path))).toStrictEqual([]);
  expect(refused.filter((path) => isPathAllowed(['/a'], path))).toStrictEqual([]);
  expect(isPathAllowed([], '/a/../b')).toBe(true);
});

test('an event that no handler could be sent is refused at the door', async () => {
  const { offer, list } = await setupInbox();

  for (const more of [
    { path: '/a b' },
    { path: 'a' },
    { headers: [['a b', 'c']] },
    { headers: [['a', 'b\r\nc: d']] },
  ])
    expect(await offer('', more)).toMatchObject({ reason: 'bad-request' });
  expect(await list()).toStrictEqual([]);
});
