import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { TLSSocket } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { createFolder, setupFolder } from '../harness/gateway.js';
import { createDatabase, POSTGRES_URL, psql } from '../harness/postgres.js';

/** Says "opened", or why not. */
const tryURL = (url) =>
  openStore(createFolder(), systemClock, url).then(
    (store) => store.close().then(() => 'opened'),
    (error) => error.message,
  );

test.for([
  ['postgres://me@127.0.0.1:1,127.0.0.1:2/db', 'one host'],
  ['postgres://me@127.0.0.1,127.0.0.2/db', 'one host'],
  ['postgres://me@127.0.0.1:1/?dbname=db', 'HOST/DATABASE'],
  ['postgres://me@127.0.0.1:1/db?sslmode=verify', 'verify-full'],
  ['postgres://me@127.0.0.1:1/db?sslcrl=list.pem', 'sslcrl'],
  ['postgres://me@127.0.0.1:1/db?gssencmode=require', 'gssencmode'],
  ['postgres://me@127.0.0.1:1/db?requiressl=1', 'requiressl'],
  ['postgres://me@127.0.0.1:1/db?ssl_min_protocol_version=TLSv1.3', 'ssl_min_protocol_version'],
  ['postgres://me@127.0.0.1:1/db?service=main', 'service'],
])('%s, which the driver would misread, is refused with the form to write', async ([url, advice]) => {
  const message = await tryURL(url);
  expect(message).toContain(advice);
  expect(message).not.toContain('ECONNREFUSED');
});

/** Puts TLS in front of a database, with a certificate that no authority has signed. */
async function startTLSFront(url, name = 'localhost') {
  const folder = createFolder();
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`.split(' ');
  execFileSync('openssl', [...request, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const server = createServer((socket) => {
    socket.on('error', () => {});
    socket.once('data', () => {
      socket.write('S');
      const front = new TLSSocket(socket, {
        isServer: true,
        key: readFileSync(key),
        cert: readFileSync(cert),
      });
      const back = connect(Number(new URL(url).port), '127.0.0.1');
      for (const [from, to] of [
        [front, back],
        [back, front],
      ])
        from
          .on('error', () => {})
          .on('close', () => to.destroy())
          .pipe(to);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { cert, url: Object.assign(new URL(url), { host: `localhost:${server.address().port}` }).href };
}

describe.skipIf(!POSTGRES_URL)('on PostgreSQL', () => {
  test('every sslmode that encrypts verifies the server, and a refusal names forms that work', async () => {
    const { url, cert } = await startTLSFront(createDatabase());
    for (const query of [
      'sslmode=require',
      'sslmode=prefer',
      'sslrootcert=system',
      'channel_binding=require',
    ])
      expect(await tryURL(`${url}?${query}`)).toMatch(/self-signed.*sslrootcert=FILE.*sslmode=no-verify/);
    expect(await tryURL(`${url}?sslmode=require&sslrootcert=${cert}`)).toBe('opened');
    expect(await tryURL(`${url}?sslmode=no-verify`)).toBe('opened');
  });

  test('sslmode=verify-ca checks the name too unless told', async () => {
    const { url, cert } = await startTLSFront(createDatabase(), 'another-name');
    const byAuthority = `${url}?sslmode=verify-ca&sslrootcert=${cert}`;
    expect(await tryURL(byAuthority)).toContain('uselibpqcompat=true');
    expect(await tryURL(`${byAuthority}&uselibpqcompat=true`)).toBe('opened');
  });

  test.for(['sslmode=require&channel_binding=require', 'sslrootcert=system'])(
    '%s works without a warning where the authority is trusted',
    async (query) => {
      const { url, cert } = await startTLSFront(createDatabase());
      const env = { GATEHOUSE_DATABASE_URL: `${url}?${query}`, NODE_EXTRA_CA_CERTS: cert };
      const { code, stderr } = await setupFolder({ config: {}, env }).run('tokens', 'list');
      expect(code, stderr).toBe(0);
      expect(stderr).not.toContain('SECURITY WARNING');
    },
  );

  test('sslmode=prefer does not fall back to plain text unless told', async () => {
    expect(await tryURL(`${createDatabase()}?sslmode=prefer`)).toContain('sslmode=disable');
  });

  const pgbouncer = which.sync('pgbouncer', { nothrow: true });
  test.skipIf(!pgbouncer).for([
    ['pool_mode = session', /^opened$/],
    ['pool_mode = transaction', /pooler in transaction mode.*session mode/],
    ['pool_mode = transaction\nserver_round_robin = 1', /pooler in transaction mode/],
  ])('behind PgBouncer with %j, the store opens only if sessions are kept', async ([settings, outcome]) => {
    const direct = new URL(createDatabase());
    const folder = createFolder();
    chmodSync(folder, 0o777);
    writeFileSync(join(folder, 'users'), `"${direct.username}" ""`);
    writeFileSync(
      join(folder, 'pgbouncer.ini'),
      `[databases]\n* = host=127.0.0.1 port=${direct.port}\n[pgbouncer]\nunix_socket_dir = ${folder}\n` +
        `listen_port = 5432\nauth_type = trust\nauth_file = ${folder}/users\n${settings}\n`,
    );
    // PgBouncer refuses to run as root.
    const user = process.getuid() === 0 ? ['-u', 'nobody'] : [];
    const pooler = spawn(pgbouncer, [...user, join(folder, 'pgbouncer.ini')], { stdio: 'ignore' });
    onTestFinished(() => void pooler.kill('SIGKILL'));
    const url = `postgres://${direct.username}@${direct.pathname}?host=${folder}`;
    await expect.poll(() => psql(url, 'select 1')).toBe('1');

    expect(await tryURL(url)).toMatch(outcome);
  });
});
