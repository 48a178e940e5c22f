import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { installPackages } from './install-packages.js';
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

export const installPeers = () =>
  installPackages(
    FOLDER,
    PEER_VERSIONS,
    'The peers were not installed; the cause is above. --no-peers leaves them out.',
  );

/** Starts a peer in front of the stdio echo server. */
export async function startPeer(scope, name) {
  const port = await findFreePort();
  return startProcess(scope, { name, folder: scope.makeFolder(), port, args: ARGUMENTS[name](port) });
}
