import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import { expect, onTestFinished } from 'vitest';
import type { DaemonBuild } from '../../fixtures/atc-daemon.js';
import { setupInProcessGateway } from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';
import { setupDaemon } from './setup-upstream.js';

/** By own name. */
export type Tools = Readonly<Record<string, Tool>>;

/** The gateway in front of a stand-in daemon, and the official client with the all-access token `ci`. */
export async function setupAtc(
  options: { daemon?: DaemonBuild; server?: object } = {},
  start = setupInProcessGateway,
) {
  const daemon = await setupDaemon(options.daemon);
  const atc = { type: 'atc', socket: daemon.socketPath, ...options.server };
  const gateway = await start({ config: { mcpServers: { atc } } });
  const token = await gateway.createToken(['*'], 'ci');
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(gateway.url), { requestInit }));
  // The gateway goes first: a client that hangs up opens a spare connection, which would delay the stop.
  onTestFinished(() => gateway.stop().then(() => client.close()));

  return {
    daemon,
    gateway,
    call: (tool: string, args: Record<string, unknown> = {}) =>
      client.callTool({ name: `atc_${tool}`, arguments: args }),
    async listTools(): Promise<Tools> {
      const { tools } = await client.listTools();
      return Object.fromEntries(tools.map((tool) => [tool.name.replace(/^atc_/, ''), tool]));
    },
    /** Opens a stream of changes, and returns the function that lists what it has brought. */
    async listen(era: string): Promise<() => string[]> {
      const listener = createClient(gateway, token, { era });
      if (era === 'legacy') await listener.initialize();
      return (await listener.listen()).methods;
    },
    /** Resolves once the gateway has greeted the new build. */
    async restartDaemon(build: DaemonBuild): Promise<void> {
      const before = daemon.hellos.length;
      daemon.restart(build);
      await expect.poll(() => daemon.hellos.length).toBeGreaterThan(before);
    },
  };
}

/** Matches a tool error whose text starts this way. */
export function failure(start: string) {
  const text = expect.toSatisfy((shown: string) => shown.startsWith(start));
  return { content: [{ type: 'text', text }], isError: true };
}
