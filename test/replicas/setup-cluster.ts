import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { setupInProcessGateway } from '../harness/gateway.js';
import { createReplicaEnv } from '../harness/postgres.js';

export const ORIGIN = 'https://mcp.example.com';

/** Replicas on one database, each over a wire that can be cut, and a balancer that takes them in turn. */
export async function setupCluster(config: object, { size = 3, options = {} } = {}) {
  const env = { ...createReplicaEnv(), GATEHOUSE_PUBLIC_URL: ORIGIN };
  const replicas = [];
  async function add(start = setupInProcessGateway as (setup) => Promise<object>) {
    const wire = await startWire(env.GATEHOUSE_DATABASE_URL);
    const replica = await start({ config, env: { ...env, GATEHOUSE_DATABASE_URL: wire.url }, options });
    replicas.push(Object.assign(replica, { wire }));
    return replicas.at(-1);
  }
  for (let count = 0; count < size; count++) await add();

  let turn = 0;
  const balancer = {
    origin: ORIGIN,
    get port() {
      return replicas[turn++ % replicas.length].port;
    },
    get stdout() {
      return replicas.map(({ stdout }) => stdout).join('');
    },
    /** Sends the next request to this replica. */
    next(replica) {
      turn = replicas.indexOf(replica);
    },
  };

  async function run(...args) {
    const { code, stdout, stderr } = await replicas[0].run(...args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  }
  return { env, replicas, balancer, add, run, createToken: replicas[0]?.createToken };
}

async function startWire(databaseURL: string) {
  const { hostname, port } = new URL(databaseURL);
  const sockets = new Set<Socket>();
  let isCut = false;
  let lastWords: RegExp[] = [];
  const server = createServer({ noDelay: true }, (near) => {
    if (isCut) return void near.destroy();
    const far = connect({ host: hostname, port: Number(port || 5432), noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy());
      from.pipe(to);
    }
    near.on('data', (sent) => {
      if (lastWords[0]?.test(String(sent)) && lastWords.shift() && lastWords.length === 0) cut();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function cut() {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(() => {
    cut();
    server.close();
  });
  const url = Object.assign(new URL(databaseURL), { host: `127.0.0.1:${server.address().port}` }).href;
  return {
    url,
    cut,
    /** Cuts it once the database has been sent each of these in turn, before it can answer the last. */
    cutAfter(...words: RegExp[]) {
      lastWords = words;
    },
    mend() {
      isCut = false;
    },
  };
}
