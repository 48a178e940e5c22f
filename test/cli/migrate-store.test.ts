import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { OWNER_ID } from '../../src/store/tables.js';
import { fixture, setupFolder, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { refresh, signIn } from '../harness/oauth.js';
import { createDatabase, IS_ON_POSTGRES, POSTGRES_URL, psql } from '../harness/postgres.js';
import { select } from '../harness/store.js';
import { openInboxAt } from '../webhooks/setup.js';

const BODY = Buffer.from([0, 255, 92, 120, 10]);

/** Every row of every table, in a form that both dialects give. */
function dump(gateway, tables) {
  const spell = (value) => (Buffer.isBuffer(value) ? `\\x${value.toString('hex')}` : value);
  const rowsOf = (table) =>
    select(gateway, `select * from "${table}"`).map((row) =>
      JSON.stringify(
        Object.entries(row)
          .map(([column, value]) => [column, spell(value)])
          .sort(),
      ),
    );
  return Object.fromEntries(tables.map((table) => [table, rowsOf(table).sort()]));
}

describe.skipIf(!POSTGRES_URL || IS_ON_POSTGRES)('migrate-store', () => {
  test('the gateway works as before once its store is moved', async () => {
    const gateway = await setupGateway({ config: { mcpServers: { fx: fixture() }, webhooks: {} } });
    const url = createDatabase();
    const [agent, revoked] = [await gateway.createToken(), await gateway.createToken(['*'], 'gone')];
    await gateway.run('tokens', 'revoke', 'gone');
    await gateway.run('users', 'add', 'alice', '--ceiling', 'fx:read');
    const oauth = await signIn(gateway, { metadata: { token_endpoint_auth_method: 'client_secret_basic' } });
    expect(await createClient(gateway, agent).callText('fx_echo', { text: 'before' })).toBe('before');
    const hook = (await (await openInboxAt(gateway)).inbox.createURL(OWNER_ID, 3000, {})).url.url;
    const post = async () => (await send(gateway, hook, { method: 'POST', body: BODY })).status;
    expect([await post(), await post()]).toStrictEqual([200, 200]);

    expect(await gateway.run('migrate-store', '--to', url)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('a gateway is running'),
    });
    await gateway.stop();
    const tables = select(gateway, `select name from sqlite_schema where type = 'table'`)
      .map(({ name }) => name)
      .filter((name) => !['events', 'sqlite_sequence'].includes(name));
    const before = dump(gateway, tables);
    gateway.env.GATEHOUSE_SECRET = 'a new one, as for a new installation';
    const moved = await gateway.run('migrate-store', '--to', url);
    expect(moved.stdout, moved.stderr).toContain('3 grants among them');
    expect(moved.stdout).toContain(`the text in ${join(gateway.dataDir, 'secret.key')}`);
    expect(moved.stderr).toContain('GATEHOUSE_SECRET has another value here');
    expect(dump(gateway, tables)).toStrictEqual(before);

    // A command that lacks the variable must not seem to work.
    expect(await gateway.run('tokens', 'revoke', 'agent-1')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/was moved to .* Set GATEHOUSE_DATABASE_URL/),
    });
    const secret = readFileSync(join(gateway.dataDir, 'secret.key'), 'utf8').trim();
    const elsewhere = join(gateway.dir, 'elsewhere');
    Object.assign(gateway.env, {
      GATEHOUSE_DATABASE_URL: url,
      GATEHOUSE_SECRET: secret,
      GATEHOUSE_DATA_DIR: elsewhere,
    });
    expect(dump(gateway, tables)).toStrictEqual(before);

    await gateway.start();
    const refreshed = await refresh(gateway, oauth);
    for (const token of [agent, oauth.access_token, refreshed.json.access_token])
      expect(await createClient(gateway, token).callText('fx_echo', { text: 'after' })).toBe('after');
    expect(await statusOf(gateway, revoked)).toBe(401);
    expect((await gateway.run('status')).stdout).toContain(`is serving ${gateway.url}\n`);
    expect(await post()).toBe(200);
    expect(psql(url, 'select "seq", "isHead" from "webhookEvents" order by 1')).toBe('1|1\n2|0\n3|0');
  });

  test('a move that cannot be completed changes neither store', async () => {
    const url = createDatabase();
    const folder = setupFolder({ config: { mcpServers: { fx: fixture() } } });
    const move = async (to = url) => (await folder.run('migrate-store', '--to', to)).stderr;
    expect(await move()).toContain('there is no database in');
    await folder.createToken();
    expect(await move('mysql://root:hunter2@localhost/x')).toMatch(
      /^gatehouse: --to is not a PostgreSQL URL/,
    );

    const other = setupFolder({ config: {}, env: { GATEHOUSE_DATABASE_URL: url } });
    await other.list('tokens');
    psql(url, 'alter table "auditEntries" add check ("at" < 0)');
    expect(await move()).toContain('violates check constraint');
    expect(psql(url, 'select count(*) from "grants" union all select count(*) from "user"')).toBe('0\n1');
    psql(url, 'alter table "auditEntries" drop constraint "auditEntries_at_check"');

    await other.createToken(['*'], 'theirs');
    expect(await move()).toContain("already holds a gateway's data");
    expect((await other.list('tokens')).map(({ name }) => name)).toStrictEqual(['theirs']);
    expect((await folder.list('tokens')).map(({ name }) => name)).toStrictEqual(['agent-1']);
    expect((await other.run('backup', 'file')).stderr).toContain('pg_dump');
    expect((await other.run('restore', 'file')).stderr).toContain('pg_restore');
  });
});
