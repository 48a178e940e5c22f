import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { joinReplicas } from '../../src/cluster/bus/replicas.js';
import { openRpc } from '../../src/cluster/bus/rpc.js';
import { systemClock } from '../../src/platform/clock.js';
import { createKeyring } from '../../src/store/keyring.js';
import { createDatabase, POSTGRES_URL, psql } from '../harness/postgres.js';

function setupDatabase() {
  const url = createDatabase();
  psql(url, readFileSync(new URL('../../db/0012-replicas.postgres.sql', import.meta.url), 'utf8'));
  return url;
}

async function join(url, secret = 'one') {
  const sealer = createKeyring(secret).sealer('replica-message');
  const replica = await joinReplicas({ url, sealer, clock: systemClock, output: { warn() {} } });
  onTestFinished(replica.leave);
  const heard = [];
  replica.watch((id, isPresent) => heard.push(`${id} ${isPresent ? 'came' : 'went'}`));
  replica.receive('calls', (body, from) => heard.push(`${from}: ${body}`));
  return Object.assign(replica, { heard });
}

const countLetters = (url) => Number(psql(url, 'select count(*) from "replicaMessages"'));

describe.skipIf(!POSTGRES_URL)('the link between replicas', () => {
  test("delivers each message once, in order with its sender's coming and going", async () => {
    const url = setupDatabase();
    const first = await join(url);
    const second = await join(url);
    expect(second.list()).toStrictEqual([first.id]);
    const bodies = [...Array(200).keys()].map((index) => `body ${index} \0 é`);
    bodies[100] = `x${'😀'.repeat(2 ** 20)}`;
    bodies[101] = '';
    await Promise.all(bodies.map((body) => second.send(first.id, 'calls', body)));
    await second.send(first.id, 'other', 'on another subject');
    await second.leave();
    await expect.poll(() => first.heard.at(-1)).toBe(`${second.id} went`);
    const expected = [`${second.id} came`, ...bodies.map((body) => `${second.id}: ${body}`)];
    expect(first.heard.slice(0, -1).map((line, at) => line === expected[at])).toStrictEqual(
      expected.map(() => true),
    );
    expect(await first.isPresent(second.id)).toBe(false);
    expect(countLetters(url)).toBe(0);
  });

  test('a large message that stalls or is cut short harms no other lane', async () => {
    const url = setupDatabase();
    const [first, second] = [await join(url), await join(url)];
    const large = second.send(first.id, 'calls', 'x'.repeat(64 * 2 ** 20), 1).catch((error) => error.code);
    void second.send(first.id, 'calls', 'behind', 1).catch(() => {});
    await second.send(first.id, 'calls', 'beside', 2);
    psql(url, `select pg_terminate_backend(pid) from pg_locks where objid = ${second.id} and objsubid = 2`);
    expect(await large).toBe('ENOTCONN');
    await expect.poll(() => second.heard.at(-1)).toBe(`${first.id} came`);
    await second.send(first.id, 'calls', 'after', 1);
    await expect
      .poll(() => first.heard.filter((line) => line.includes(':')).map((line) => line.slice(0, 20)))
      .toStrictEqual([`${second.id}: beside`, `${second.id}: after`]);
  });

  test('a question is waited for until it has left, so that its asker cannot pile up more', async () => {
    const url = setupDatabase();
    const [first, second] = [await join(url), await join(url)];
    const inquiries = openRpc({ replicas: second, clock: systemClock, subject: 'ask', handle() {} });
    let hasLeft = false;
    void second.send(first.id, 'ask', 'x'.repeat(4 * 2 ** 20)).then(() => {
      hasLeft = true;
    });
    await inquiries.call(first.id, 'behind', 0);
    expect(hasLeft).toBe(true);
  });

  test('a waiting message is of no use to anyone but its recipient', async () => {
    const url = setupDatabase();
    const [first, second] = [await join(url), await join(url)];
    await first.send('7', 'calls', 'the launch codes');
    const sealed = psql(url, 'select "sealed" from "replicaMessages"');
    expect(Buffer.from(sealed, 'base64url').toString()).not.toContain('launch');
    psql(
      url,
      `insert into "replicaMessages" ("sender", "recipient", "sealed") values (${first.id}, ${second.id}, '${sealed}')`,
    );
    await first.send(second.id, 'calls', 'genuine');
    await expect.poll(() => second.heard).toStrictEqual([`${first.id}: genuine`]);
    await second.leave();
    await expect.poll(() => countLetters(url)).toBe(0);
  });

  test('after a lost connection, each side sees the other go and come again', async () => {
    const url = setupDatabase();
    const [first, second] = [await join(url), await join(url)];
    await expect.poll(() => first.heard).toStrictEqual([`${second.id} came`]);
    psql(url, `select pg_terminate_backend(pid) from pg_locks where objid = ${second.id} and objsubid = 2`);
    await expect.poll(() => second.heard).toStrictEqual([`${first.id} went`, `${first.id} came`]);
    await second.send(first.id, 'calls', 'back');
    await expect
      .poll(() => first.heard.slice(1))
      .toStrictEqual([`${second.id} went`, `${second.id} came`, `${second.id}: back`]);
  });
});
