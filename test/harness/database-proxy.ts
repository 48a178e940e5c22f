import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** The network between a process and its database, which a test can break. `url` goes through it. */
export async function createDatabaseProxy(databaseUrl: string) {
  const target = new URL(databaseUrl);
  const sockets = new Set<Socket>();
  let state: 'open' | 'silent' | 'refusing' = 'open';

  const server = createServer((near) => {
    if (state === 'refusing') return void near.destroy();
    const far = connect(Number(target.port || 5432), target.hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('error', () => {});
      from.on('data', (bytes) => state === 'open' && to.write(bytes));
      from.on('close', () => state === 'open' && to.end());
    }
  });
  function enter(next: typeof state) {
    for (const socket of sockets) socket.destroy();
    sockets.clear();
    state = next;
  }
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    enter('refusing');
    server.close();
  });

  return {
    url: Object.assign(new URL(target), { host: `127.0.0.1:${(server.address() as AddressInfo).port}` }).href,
    /** Drops every byte, and tells neither side. */
    blackHole() {
      state = 'silent';
    },
    refuse: () => enter('refusing'),
    mend: () => enter('open'),
  };
}
