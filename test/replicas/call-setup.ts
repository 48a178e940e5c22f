import { expect } from 'vitest';
import * as tunnels from '../../src/features/tunnel/commands.js';
import { setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient, MODERN } from '../harness/mcp.js';
import { createReplicaEnv, psql } from '../harness/postgres.js';
import { runTask } from '../tunnel/credentials-setup.js';

const CAPABILITIES = { elicitation: { form: {} } };

export const discover = (capabilities) => () => ({ supportedVersions: [MODERN], capabilities });

/** Replicas of one gateway, each with a modern client of the same agent token. */
export async function setupReplicas(count: number, config: object = { mcpServers: {} }) {
  const env = { ...createReplicaEnv(), GATEHOUSE_PUBLIC_URL: 'https://mcp.example.com' };
  const query = (sql) => psql(env.GATEHOUSE_DATABASE_URL, sql);
  let token: string | undefined;

  /** One that is to be killed is a real process. */
  async function add({ isReal = false, config: own = config } = {}) {
    const gateway = await (isReal ? setupGateway : setupInProcessGateway)({ config: own, env });
    token ??= await gateway.createToken();
    const connect = (era, as = token) => createClient(gateway, as, { era, capabilities: CAPABILITIES });
    return Object.assign(gateway, { connect, client: connect('modern') });
  }

  const replicas = [];
  while (replicas.length < count) replicas.push(await add());
  return {
    replicas,
    add,
    query,
    createTunnel: async (name = 'notes') => (await runTask(replicas[0], tunnels.create, name)).stdout,
    listTunnels: async () =>
      JSON.parse((await runTask(replicas[0], tunnels.list, '', { json: true })).stdout),
    /** Ends every session, as a restart of the database does. */
    cutDatabase: () =>
      query(`select pg_terminate_backend(pid) from pg_stat_activity
        where datname = current_database() and pid <> pg_backend_pid()`),
  };
}

export async function awaitTool(name: string, ...replicas) {
  for (const { client } of replicas) await expect.poll(client.listNames).toContain(name);
}
