import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { loadConfig } from '../../../../src/config/loader.js';
import { openKeyring } from '../../../../src/store/keyring.js';
import { openStore } from '../../../../src/store/open-store.js';
import { startSignIn } from '../../../../src/upstreams/http/oauth/authorization-request.js';
import { finishSignIn } from '../../../../src/upstreams/http/oauth/callback.js';
import { createCredentials } from '../../../../src/upstreams/http/oauth/credentials.js';
import { createTestClock } from '../../../harness/clock.js';
import { MAIN, setupFolder } from '../../../harness/gateway.js';
import { setupRemoteServer } from './remote-server.js';
import { setupScriptedIssuer } from './scripted-issuer.js';

/** A folder whose config has the one server `notes`, which a scripted issuer protects. `entry` may be a function of its origin. */
export async function setupProtectedServer({ entry = {}, metadata = {}, host = undefined } = {}) {
  const issuer = await setupScriptedIssuer(metadata);
  const remote = await setupRemoteServer({ issuer: issuer.origin, identify: issuer.identify, host });
  const keys = typeof entry === 'function' ? entry(issuer.origin) : entry;
  const config = { port: 0, mcpServers: { notes: { url: remote.url, ...keys } } };
  return { issuer, remote, config, folder: setupFolder({ config }) };
}

/** The same, with the sign-in's parts in this process, on a clock that the test moves. */
export async function setupSignIn(options = {}) {
  const { issuer, remote, folder } = await setupProtectedServer(options);
  const clock = createTestClock();
  const store = await openStore(folder.dataDir, clock);
  onTestFinished(store.close);
  const keyring = await openKeyring({ db: store.db, dataDir: folder.dataDir, secret: undefined });
  const warnings = [];
  const context = { store, keyring, clock, output: { warn: (line) => warnings.push(line) } };
  const [server] = loadConfig({ flags: {}, env: folder.env, cwd: folder.dir }).servers;

  async function start(trustedOrigins = []) {
    const redirectURI = 'http://localhost:1/oauth2/callback/upstream';
    return (await startSignIn(context, { server, oauth: server.oauth, redirectURI, trustedOrigins })).link;
  }
  const finish = async (link, params?) =>
    (await finishSignIn(context, issuer.approve(link, params).searchParams))?.outcome;

  return {
    issuer,
    remote,
    folder,
    context,
    clock,
    warnings,
    server,
    start,
    finish,
    signIn: async () => expect(await finish(await start())).toMatchObject({ kind: 'signed-in' }),
    credentials: createCredentials(server, context),
  };
}

/** Runs `gatehouse servers auth` as far as its link. */
export async function startAuthCommand(folder, ...args) {
  const child = spawn(process.execPath, [MAIN, 'servers', 'auth', ...args], {
    cwd: folder.dir,
    env: folder.env,
  });
  onTestFinished(() => void child.kill());
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      printed[name] += text;
    });
  }
  const done = once(child, 'close').then(([code]) => ({ code, ...printed }));
  await expect.poll(() => child.exitCode !== null || printed.stdout.includes('Waiting')).toBe(true);
  const link = /^http\S+/m.exec(printed.stdout)?.[0];
  expect(link, printed.stderr).toBeDefined();
  return { link, done, child };
}
