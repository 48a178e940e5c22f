import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { listMigrations, readMigration } from '../../src/store/migrations.js';
import { OWNER_ID as ME } from '../../src/store/tables.js';
import { setupFolder, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { readDataFolder } from '../harness/leaks.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';
import { execute, onInsert, select } from '../harness/store.js';
import { openInboxAt } from './setup.js';
import { setupForwarding, startRawHandler } from './setup-forward.js';
import { connectAgent } from './setup-tools.js';

/** Also as pg_dump writes bytes. */
function findPlain(gateway, mark = 'plain-'): string[] {
  const pattern = new RegExp(`${mark}\\w*|${Buffer.from(mark).toString('hex')}`, 'g');
  return [...new Set(readDataFolder(gateway).match(pattern))];
}

test('nothing that a sender or a handler wrote can be read in the database', async () => {
  const { gateway, agent, handler, forward, post, getEvent, expectStatus } = await setupForwarding({
    url: { order_by: '$.order' },
  });
  handler.answer = (response) => response.writeHead(503, { 'x-said': 'plain-reply' }).end('plain-answer');
  await forward();
  const body = '{"type":"plain-type","order":"plain-key","text":"plain-body"}';

  const id = await post('/plain-path?q=plain-query', { body, headers: [['X-Plain', 'plain-header']] });
  await expectStatus(id, /503/);

  expect(findPlain(gateway)).toStrictEqual([]);
  expect(await getEvent(id)).toMatchObject({
    path: '/plain-path?q=plain-query',
    requestHeaders: { 'x-plain': 'plain-header' },
    requestBody: body,
    responseHeaders: { 'x-said': 'plain-reply' },
    responseBody: 'plain-answer',
  });
  const [{ blocked }] = (await agent.call('list_webhook_urls')).channels;
  expect(blocked).toMatchObject([{ sessionId: 'plain-key', event: 'plain-type' }]);
});

test.skipIf(IS_ON_POSTGRES)("a deleted URL's events are overwritten, so the key opens none", async () => {
  const { gateway, agent, channel_id, post } = await setupForwarding();
  await post('/path', { body: Buffer.alloc(50_000) });
  const [{ sealedBody }] = select(gateway, 'select * from "webhookRequests"');
  const piece = Buffer.from(sealedBody).toString('latin1', 30_000, 30_016);
  expect(readDataFolder(gateway).includes(piece)).toBe(true);

  await agent.call('delete_webhook_url', { channel_id });

  expect(readDataFolder(gateway).includes(piece)).toBe(false);
});

test('a search by path finds its events among many others', async () => {
  const { inbox } = await openInboxAt(setupFolder(), { clock: systemClock });
  const { url } = await inbox.createURL(ME, 3000);
  const paths = Array.from({ length: 1500 }, (_, n) => (n % 500 === 7 ? '/rare' : n % 2 ? '/a' : `/a?${n}`));
  const intakes = await Promise.all(
    paths.map((path) => inbox.accept(ME, url.id, { method: 'POST', path, headers: [], body: Buffer.of() })),
  );
  const idOf = (place: number) => intakes[place].kind === 'accepted' && intakes[place].event.id;
  const filter = { pathContains: 'rare' };

  const first = await inbox.listEvents(ME, filter, { limit: 2 });
  const second = await inbox.listEvents(ME, filter, { limit: 2, cursor: first.next });

  expect([...first.events, ...second.events].map(({ id }) => id)).toStrictEqual([1007, 507, 7].map(idOf));
  expect(second.next).toBeUndefined();
  expect((await inbox.waitForEvent(ME, { pathContains: '?1400' }, 0, { timeoutMs: 0 })).id).toBe(idOf(1400));
});

test('after --new-secret an old event fails alone, with the reason', async () => {
  const handler = await startRawHandler();
  const gateway = await setupGateway({ config: { webhooks: { forwardPorts: [handler.port] } } });
  const token = await gateway.createToken();
  const before = await connectAgent(gateway, token);
  const { channel_id } = await before.call('create_webhook_url', { port: handler.port });
  const { event } = await before.call('send_test_event', { channel_id, provider: 'generic', path: '/old' });
  await gateway.stop();
  Object.assign(gateway.env, { GATEHOUSE_SECRET: 'n'.repeat(40) });
  await gateway.start(['--new-secret']);

  const agent = await connectAgent(gateway, token);
  await agent.call('proxy_callback_events', { port: handler.port });
  await agent.call('send_test_event', { channel_id, provider: 'generic', path: '/new' });

  expect(handler.paths()).toStrictEqual(['/new']);
  expect((await agent.call('get_event', { event_id: event.id })).status).toMatch(/^failed: .*secret/);
  expect(await agent.fail('replay_event', { event_id: event.id })).toContain('secret');
});

/** A store of the last format that kept events in the clear: 250 that were answered, 3 that wait, and 1 deleted. */
function setupUnsealed(config: object) {
  const folder = setupFolder({ config });
  if (!IS_ON_POSTGRES) mkdirSync(folder.dataDir, { mode: 0o700 });
  for (const file of listMigrations(IS_ON_POSTGRES ? 'postgres' : 'sqlite').slice(0, 17))
    execute(folder, readMigration(file));
  execute(
    folder,
    IS_ON_POSTGRES ? 'create table "gatehouseFormat" as select 17 as "format"' : 'pragma user_version = 17',
  );
  const bytes = (text: string) => (IS_ON_POSTGRES ? `convert_to(${text}, 'utf8')` : `cast(${text} as blob)`);
  execute(
    folder,
    `insert into "webhookUrls" ("id", "userId", "port", "secretHash", "sealedSecret", "replyMode",
      "syncTimeoutSeconds", "policy", "orderBy", "allowedPaths", "createdAt")
      values ('c', 'owner', 1, 'h', '', 'async', 25, 'any_answer', 'header:X-Order', '[]', 0);
    with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 254)
    insert into "webhookEvents" ("id", "userId", "channelId", "kind", "method", "path", "eventType", "orderKey",
      "bodyBytes", "storedBytes", "receivedAt", "state", "responseStatus")
      select 'e' || n, 'owner', 'c', 'live', 'POST', '/plain-path?n=' || n, 'plain-type', 'plain-key', 10, 600,
        ${Date.now() - 1000} + n, case when n > 250 then 'pending' else 'answered' end,
        case when n <= 250 then 200 end
      from numbers order by n;
    insert into "webhookRequests" select "seq", 'owner', '[["X-Order","plain-key"]]', null,
      ${bytes(`'plain-body' || "seq" || case when "seq" = 254 then '${'plain-gone '.repeat(5000)}' else '' end`)}
      from "webhookEvents";
    insert into "webhookAnswers" select "seq", 'owner', '[["X-Said","plain-reply"]]', null, ${bytes("'plain-answer'")}
      from "webhookEvents" where "seq" <= 250;
    delete from "webhookRequests" where "seq" = 254; delete from "webhookEvents" where "seq" = 254`,
  );
  return folder;
}

test("an earlier release's events are all sealed, even if the first start is interrupted", async () => {
  const handler = await startRawHandler();
  const folder = setupUnsealed({ mcpServers: {} });
  const token = await folder.createToken();
  const { GATEHOUSE_DATA_DIR, GATEHOUSE_DATABASE_URL } = folder.env as Record<string, string>;
  const env = { GATEHOUSE_DATA_DIR, ...(GATEHOUSE_DATABASE_URL && { GATEHOUSE_DATABASE_URL }) };
  // The snapshot is the way back to that release, and so stays as it was.
  rmSync(join(folder.dataDir, 'format-17.backup'), { force: true });

  const mend = onInsert(
    folder,
    'webhookRequests',
    IS_ON_POSTGRES
      ? `if new."seq" = 252 then raise 'the disk failed'; end if`
      : `select raise(abort, 'the disk failed') where new."seq" = 252`,
  );
  await expect(setupInProcessGateway({ config: { mcpServers: {} }, env })).rejects.toThrow('the disk failed');
  expect(findPlain(folder)).not.toStrictEqual([]);
  mend();
  // Webhooks are off, and their events are sealed all the same.
  const sealing = await setupInProcessGateway({ config: { mcpServers: {} }, env });
  expect(findPlain(folder)).toStrictEqual([]);
  await sealing.stop();

  const gateway = await setupInProcessGateway({
    config: { webhooks: { forwardPorts: [handler.port] } },
    env,
  });
  const agent = await connectAgent(gateway, token);
  for (const n of [1, 250]) {
    expect(await agent.call('get_event', { event_id: `e${n}` })).toMatchObject({
      path: `/plain-path?n=${n}`,
      requestBody: `plain-body${n}`,
      responseHeaders: { 'x-said': 'plain-reply' },
      responseBody: 'plain-answer',
    });
  }
  const { events } = await agent.call('list_events', { path_contains: 'n=77' });
  expect(events).toMatchObject([{ event_id: 'e77', event_type: 'plain-type' }]);

  handler.answer = (response) => response.writeHead(503).end();
  const headers = { 'X-Order': 'plain-key' };
  await agent.call('proxy_callback_events', { port: handler.port, channel_id: 'c' });
  const replay = await agent.call('replay_event', { event_id: 'e1', headers, wait_seconds: 0.3 });
  expect(replay.status).toMatch(/^pending/);
  await expect
    .poll(async () => (await agent.call('proxy_callback_events')).blocked)
    .toMatchObject([{ eventId: 'e251', sessionId: 'plain-key' }]);
  expect([...new Set(handler.received.map(({ body }) => String(body)))]).toStrictEqual(['plain-body251']);
});
