import { once } from 'node:events';
import { createServer } from 'node:net';

/** For a config whose port must stay the same across restarts. */
export async function findFreePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
