import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { findFreePort, findProgram, startProcess } from './start-process.js';

const FOLDER = fileURLToPath(new URL('../../.cache/bench', import.meta.url));
const ECHO = findProgram('echo-server.js');

export const PEER_VERSIONS = { 'mcp-proxy': '6.7.19', supergateway: '4.0.0' };

const findBin = (name) => join(FOLDER, 'node_modules/.bin', name);

// Each at its fastest: one session on one long-lived child, with no log and no store of events for replay.
const ARGUMENTS = {
  'mcp-proxy': (port) => [
    findBin('mcp-proxy'),
    ...['--host', '127.0.0.1', '--port', port, '--server', 'stream', '--no-eventStore'],
    ...['--', process.execPath, ECHO],
  ],
  supergateway: (port) => [
    ...['--import', pathToFileURL(findProgram('bind-loopback.js')).href, findBin('supergateway')],
    ...['--port', port, '--outputTransport', 'streamableHttp', '--stateful', '--logLevel', 'none'],
    ...['--stdio', `"${process.execPath}" "${ECHO}"`],
  ],
};

/** Installs the pinned peers, unless a finished install of the same versions is there. */
export function installPeers() {
  const manifest = JSON.stringify({ private: true, dependencies: PEER_VERSIONS });
  const stamp = join(FOLDER, 'installed.json');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === manifest) return;

  console.error(`Installing the peers into ${FOLDER}`);
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, 'package.json'), manifest);
  const flags = ['--prefix', FOLDER, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status } = spawnSync('npm', ['install', ...flags], { cwd: FOLDER, stdio: ['ignore', 2, 2] });
  if (status !== 0)
    throw new Error('The peers were not installed; the cause is above. --no-peers leaves them out.');
  writeFileSync(stamp, manifest);
}

/** Starts a peer in front of the stdio echo server. */
export async function startPeer(scope, name) {
  const port = await findFreePort();
  return startProcess(scope, { name, folder: scope.makeFolder(), port, args: ARGUMENTS[name](port) });
}
