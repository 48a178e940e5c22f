import { spawn, spawnSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { connect as connectTCP, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findFreePort } from '../../bench/targets/start-process.js';
import { loadConfig } from '../../src/config/loader.js';
import { systemClock } from '../../src/platform/clock.js';
import { openKeyring } from '../../src/store/keyring.js';
import { saveSetting } from '../../src/store/settings.js';
import { runDoctor } from '../cli/doctor-setup.js';
import { createCertificate } from '../harness/certificate.js';
import { createFolder, fixture, setupClockedGateway, setupFolder, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';
import { setupNotices } from '../harness/notices.js';
import { HAS_OPENSSL } from '../harness/proxy.js';
import { HAS_SANDBOX, scriptServer } from '../harness/sandbox.js';
import { openStore } from '../harness/store.js';
import { rpc, writePost } from '../stress/raw-client.js';

const HAS_PEBBLE = !spawnSync('pebble', ['-h']).error;
const PUBLIC = 'https://mcp.example.com';
const DAY = 86_400_000;
const ON_LOOPBACK = { host: '127.0.0.1', port: 0 };

const serialOf = ({ cert }) => new X509Certificate(readFileSync(cert)).serialNumber;
const portOf = ({ stdout }) => Number(/HTTPS is on \S+:(\d+)/.exec(stdout)[1]);

async function dial(gateway) {
  const socket = connect({ host: '127.0.0.1', port: portOf(gateway), rejectUnauthorized: false });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'secureConnect');
  return socket.on('error', () => {});
}

const servedSerial = async (gateway) => (await dial(gateway)).getPeerCertificate().serialNumber;

/** A port that is known before the gateway starts, as a router's forwarded port is. */
async function setupForwardedPort() {
  const forwarded = { port: 0, gateway: { stdout: '' } };
  const server = createServer(async (socket) => {
    socket.on('error', () => {});
    // A challenge may arrive before the test has read the gateway's port.
    const port = await vi.waitFor(() => portOf(forwarded.gateway), 15_000);
    pipeline(socket, connectTCP(port, '127.0.0.1'), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(forwarded, { port: server.address().port });
}

test.for([
  [{ tls: { cert: 'a.pem' } }, 'needs either "acme"'],
  [{ tls: { acme: {}, key: 'a.pem' } }, 'needs either "acme"'],
  [{ tls: { acme: { mail: 'a@example.com' } } }, 'tls.acme.mail: unknown key'],
  [{ tls: { acme: { directory: 'http://ca.example' } } }, 'starts with https://'],
  [{ tls: { acme: {} }, publicUrl: 'https://localhost' }, 'needs a DNS name'],
  [{ tls: { acme: {} }, publicUrl: 'https://192.0.2.7' }, 'needs a DNS name'],
  [{ tls: { acme: {} }, publicUrl: undefined }, 'needs a "publicUrl"'],
])('the config %j is refused', async ([config, message]) => {
  const { dir, env } = setupFolder({ config: { publicUrl: PUBLIC, ...config } });
  expect(() => {
    throw new Error(loadConfig({ flags: {}, env, cwd: dir }).serveFault);
  }).toThrow(message);
});

describe.skipIf(!HAS_OPENSSL)('with certificate files', () => {
  async function setupHTTPS(config = {}, files = createCertificate()) {
    const notices = await setupNotices();
    const gateway = await setupClockedGateway({
      config: { publicUrl: PUBLIC, tls: { ...files, ...ON_LOOPBACK }, notify: notices.url, ...config },
    });
    function look() {
      gateway.clock.advance(1000);
      gateway.clock.advance(1000);
    }
    return { gateway, files, notices: notices.received, look };
  }

  test('doctor finds nothing wrong with the built-in HTTPS', async () => {
    const files = createCertificate('localhost');
    const forwarded = await setupForwardedPort();
    const { gateway } = await setupHTTPS({ publicUrl: `https://localhost:${forwarded.port}` }, files);
    forwarded.gateway = gateway;
    gateway.env.NODE_EXTRA_CA_CERTS = files.cert;

    const { faults, byID } = await runDoctor(gateway);

    expect([faults, byID['url:stream'].level, byID['url:trusted-proxies']]).toEqual([[], 'ok', undefined]);
  });

  test('a request over HTTPS counts as public, whatever its Host', async () => {
    const { gateway } = await setupHTTPS();
    const socket = await dial(gateway);

    socket.write(`GET /mcp HTTP/1.1\r\nHost: localhost:${gateway.port}\r\nConnection: close\r\n\r\n`);

    expect(await text(socket)).toContain(`resource_metadata="${PUBLIC}/`);
  });

  test('changed files are served only once they make a certificate that fits', async () => {
    const { gateway, files, notices, look } = await setupHTTPS();
    const first = serialOf(files);
    const open = await dial(gateway);
    const [next, foreign] = [createCertificate(), createCertificate('other.example')];

    for (const [{ cert, key }, cause] of [
      [{ ...files, cert: next.cert }, 'not a PEM certificate with its own'],
      [foreign, 'it is not for mcp.example.com'],
    ]) {
      copyFileSync(cert, files.cert);
      copyFileSync(key, files.key);
      look();
      expect(gateway.stderr).toContain(cause);
      expect(await servedSerial(gateway)).toBe(first);
    }
    await expect.poll(() => notices.map(({ event }) => event)).toEqual(['certificate', 'certificate']);
    copyFileSync(next.cert, files.cert);
    copyFileSync(next.key, files.key);
    look();

    expect(await servedSerial(gateway)).toBe(serialOf(next));
    open.write('GET /healthz HTTP/1.0\r\n\r\n');
    expect(await text(open)).toContain('200 OK');
  });

  test('a certificate that nobody renews is reported before it expires', async () => {
    const { gateway, notices } = await setupHTTPS();

    gateway.clock.advance(70 * DAY);
    expect(gateway.stderr).not.toContain('has not been renewed');
    gateway.clock.advance(10 * DAY);

    await expect.poll(() => notices[0]?.title).toContain('has not been renewed');
  });

  test('missing files are named, and leave the local URL working', async () => {
    const { gateway } = await setupHTTPS({}, { cert: 'none.pem', key: 'none.key' });

    expect(gateway.stderr).toContain(`Check ${join(gateway.dir, 'none.pem')}`);
    expect((await send(gateway, gateway.url)).status).toBe(401);
  });

  test('a taken port stops the start, with the fix', async () => {
    const { port } = await setupForwardedPort();
    const tls = { ...createCertificate(), host: '127.0.0.1', port };

    await expect(setupHTTPS({ tls })).rejects.toThrow(`HTTPS on port ${port}: it is already in use`);
  });

  test('connections that never finish their handshake make room for others', async () => {
    const { gateway } = await setupHTTPS({ limits: { connections: 16 } });
    const silent = Array.from({ length: 20 }, () => connectTCP(portOf(gateway), '127.0.0.1').resume());
    onTestFinished(() => silent.forEach((socket) => void socket.destroy()));

    await expect.poll(() => silent.filter(({ closed }) => closed).length).toBe(4);
    await dial(gateway);
  });

  test('a client that stops reading is cut off', async () => {
    const { gateway } = await setupHTTPS({ mcpServers: { fx: fixture({ tools: ['big'] }) } });
    const token = await gateway.createToken();
    await expect.poll(() => gateway.stdout).toContain('1 of 1 server ready');
    const socket = await dial(gateway);
    socket.write(writePost(token, rpc('tools/call', { name: 'fx_big', arguments: { bytes: 15e6 } })));
    await once(socket, 'readable');

    await expect
      .poll(() => {
        gateway.clock.advance(5000);
        return gateway.stderr;
      })
      .toContain('fx_big');
    expect((await text(socket).catch(() => '')).length).toBeLessThan(15e6);
  });

  test.skipIf(!HAS_SANDBOX)('a local server cannot read the key, even after it is replaced', async () => {
    const { gateway, files } = await setupHTTPS({ mcpServers: { script: scriptServer() } });
    const client = createClient(gateway, await gateway.createToken());
    const read = (path) => client.callText('script_run', { code: `fs.readFileSync('${path}', 'utf8')` });
    await expect.poll(() => read(files.cert)).toContain('BEGIN CERTIFICATE');
    expect(await read(files.key)).toBe('EACCES');

    renameSync(createCertificate().key, files.key);

    expect(await read(files.key)).toBe('EACCES');
  });
});

describe.skipIf(!HAS_OPENSSL)('with ACME', () => {
  test('a failed renewal keeps the old certificate and tells notify', async () => {
    const files = createCertificate();
    const notices = await setupNotices();
    // That server speaks no TLS, so each request to it fails.
    const directory = notices.url.replace('http:', 'https:');
    const first = await setupClockedGateway({ config: {} });
    await first.stop();
    const store = await openStore(first.dataDir, systemClock, first.env.GATEHOUSE_DATABASE_URL);
    const keyring = await openKeyring({ db: store.db, dataDir: first.dataDir, secret: undefined });
    const pair = { cert: readFileSync(files.cert, 'utf8'), key: readFileSync(files.key, 'utf8') };
    const stored = JSON.stringify({ directory, accountKey: pair.key, pair });
    await saveSetting(store.db, 'acme', keyring.sealer('acme').seal(stored));
    await store.close();
    const gateway = await setupClockedGateway({
      config: { publicUrl: PUBLIC, tls: { acme: { directory }, ...ON_LOOPBACK }, notify: notices.url },
      env: { GATEHOUSE_DATA_DIR: first.dataDir },
    });

    gateway.clock.advance(61 * DAY);

    await expect
      .poll(() => notices.received[0]?.title)
      .toContain('could not be renewed. The one in use is valid');
    expect(gateway.stderr).toContain('The next try is in 5 minutes');
    expect(await servedSerial(gateway)).toBe(serialOf(files));
  });

  test.skipIf(!HAS_PEBBLE)('a certificate is obtained, kept over a restart and renewed', async () => {
    const forwarded = await setupForwardedPort();
    const { directory, authority } = await startPebble(forwarded.port);
    const config = {
      publicUrl: 'https://localhost',
      tls: { acme: { email: 'me@example.com', directory }, ...ON_LOOPBACK },
    };
    const gateway = await setupGateway({ config, env: { NODE_EXTRA_CA_CERTS: authority } });
    forwarded.gateway = gateway;

    await expect.poll(() => gateway.stdout + gateway.stderr).toContain('is valid until');
    const obtained = (await dial(gateway)).getPeerCertificate();
    expect(obtained.issuer.CN).toContain('Pebble');
    await gateway.stop();
    await gateway.start();
    expect(await servedSerial(gateway)).toBe(obtained.serialNumber);
    await gateway.stop();
    // Only a process of its own can be told to trust pebble, so its clock is moved as it starts.
    gateway.env.NODE_OPTIONS = `--import=data:text/javascript,globalThis.now=Date.now;Date.now=()=>now()+${61 * DAY}`;
    await gateway.start();
    await expect.poll(() => gateway.stdout.match(/is valid until/g)).toHaveLength(2);
    expect(await servedSerial(gateway)).not.toBe(obtained.serialNumber);
  });
});

/** A real ACME server on loopback, which checks each challenge at this port of `localhost`. */
async function startPebble(tlsPort) {
  const { cert, key } = createCertificate('localhost');
  const dir = createFolder();
  const port = await findFreePort();
  const pebble = {
    listenAddress: `127.0.0.1:${port}`,
    certificate: cert,
    privateKey: key,
    tlsPort,
    certificateValidityPeriod: (90 * DAY) / 1000,
  };
  writeFileSync(join(dir, 'pebble.json'), JSON.stringify({ pebble }));
  const env = { PATH: process.env.PATH, HOME: dir, PEBBLE_VA_NOSLEEP: '1', PEBBLE_AUTHZREUSE: '0' };
  const child = spawn('pebble', ['-config', 'pebble.json'], { cwd: dir, env, stdio: 'ignore' });
  onTestFinished(() => void child.kill());
  await expect.poll(() => once(connectTCP(port, '127.0.0.1').end(), 'connect')).toBeDefined();
  return { directory: `https://localhost:${port}/dir`, authority: cert };
}
