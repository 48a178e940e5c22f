import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { createKeyring, openKeyring } from '../../src/store/keyring.js';
import { openStore } from '../../src/store/open-store.js';
import { setupFolder, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';
import { setupWebhooks } from '../webhooks/setup.js';

const SECRET = { GATEHOUSE_SECRET: 's'.repeat(32) };

/** Opens the store and the keyring as `serve` does, and returns a key that shows which secret was used. */
async function openSecret({ dataDir }, options = {}) {
  const store = await openStore(dataDir, systemClock);
  try {
    return (await openKeyring({ db: store.db, dataDir, secret: undefined, ...options })).key('session');
  } finally {
    await store.close();
  }
}

describe.skipIf(IS_ON_POSTGRES)('on SQLite', () => {
  test.each([
    ['data folder', '.'],
    ['database', 'gatehouse.db'],
    ['write-ahead log', 'gatehouse.db-wal'],
  ])('a gateway whose %s is deleted goes out of service', async (_what, name) => {
    const { gateway, post } = await setupWebhooks();
    expect((await post('', { body: 'kept' })).status).toBe(200);

    rmSync(join(gateway.dataDir, name), { recursive: true });

    expect((await post('', { body: 'lost' })).status).toBe(503);
    expect((await send(gateway, '/readyz')).status).toBe(503);
    await expect.poll(() => gateway.stderr).toMatch(/was deleted or replaced.*restart/);
  });

  test('a gateway whose data folder is replaced honours no token that was revoked in the new one', async () => {
    const gateway = await setupGateway();
    const token = await gateway.createToken(['*'], 'laptop');
    const stream = await createClient(gateway, token, { era: 'modern' }).listen();

    renameSync(gateway.dataDir, `${gateway.dataDir}.old`);
    cpSync(`${gateway.dataDir}.old`, gateway.dataDir, { recursive: true });
    expect((await gateway.run('tokens', 'revoke', 'laptop')).code).toBe(0);

    expect(await statusOf(gateway, token)).toBe(503);
    await stream.done;
    await gateway.stop();
    await gateway.start();
    expect(await statusOf(gateway, token)).toBe(401);
  });

  test('a gateway serves again once its data folder is moved back', async () => {
    const { gateway, post, list } = await setupWebhooks();
    renameSync(gateway.dataDir, `${gateway.dataDir}.old`);
    expect((await post()).status).toBe(503);

    renameSync(`${gateway.dataDir}.old`, gateway.dataDir);

    expect((await post()).status).toBe(200);
    expect((await send(gateway, '/readyz')).status).toBe(200);
    expect(await list()).toHaveLength(1);
  });

  test.each([
    ['a key file', {}],
    ['GATEHOUSE_SECRET', SECRET],
  ])('an empty database is refused and left alone, with %s', async (_what, env) => {
    const folder = setupFolder({ config: {}, env });
    await openSecret(folder, { secret: env.GATEHOUSE_SECRET });
    const path = join(folder.dataDir, 'gatehouse.db');
    writeFileSync(path, '');

    const { code, stderr } = await folder.run('serve', '--port', '0');

    expect(stderr).toMatch(/gatehouse\.db is empty.*gatehouse restore/);
    expect(code).toBe(1);
    expect(readFileSync(path)).toHaveLength(0);
  });

  test('a key without its database starts nothing afresh until the key is moved away too', async () => {
    const folder = setupFolder();
    await openSecret(folder);
    rmSync(join(folder.dataDir, 'gatehouse.db'));

    await expect(openSecret(folder)).rejects.toThrow(/gatehouse\.db is missing.*GATEHOUSE_DATABASE_URL/);
    expect(existsSync(join(folder.dataDir, 'gatehouse.db'))).toBe(false);

    rmSync(join(folder.dataDir, 'secret.key'));
    await expect(openSecret(folder)).resolves.toHaveLength(32);
  });
});

test.each([
  ['empty', ''],
  ['blank', '\r\n'],
  ['cut short', 'abc'],
  ['zeroed', '\0'.repeat(44)],
])('a key file that is %s never becomes the secret', async (_what, text) => {
  const folder = setupFolder();
  const path = join(folder.dataDir, 'secret.key');
  await openSecret(folder);
  writeFileSync(path, text);

  await expect(openSecret(folder)).rejects.toThrow(/secret\.key is empty or damaged.*--new-secret/);
  const key = await openSecret(folder, { acceptNewSecret: true });

  expect(readFileSync(path, 'utf8')).toMatch(/^[\w-]{43}\n$/);
  expect(key).not.toStrictEqual(createKeyring(text.trim()).key('session'));
  expect(await openSecret(folder)).toStrictEqual(key);
});
