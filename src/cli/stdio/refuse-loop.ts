import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { pointsAtGateway } from '../../config/clients/gateway-entry.js';
import type { Config, ServerEntry } from '../../config/config.js';
import { IMPLEMENTATION } from '../../mcp/protocol.js';
import { OperatorError } from '../../platform/operator-error.js';

/**
 * A client's own file can be the config, and then it lists this command. Started as one of those servers, it
 * would start them all again, without end. The first message tells, since a gateway names itself in it.
 */
export async function refuseLoop({ servers, path }: Config, stdin: Readable): Promise<void> {
  if (!servers.some(runsThisCommand)) return;
  await once(stdin, 'readable');
  const first: Buffer | null = stdin.read();
  if (!first) return;
  stdin.unshift(first);
  if (!first.includes(JSON.stringify(IMPLEMENTATION))) return;
  stdin.destroy();
  throw new OperatorError(
    `a gateway cannot be one of its own servers. Remove the entry that runs "gatehouse stdio" from ${path}.`,
    2,
  );
}

function runsThisCommand(server: ServerEntry): boolean {
  if (server.kind !== 'stdio') return false;
  const entry = new Map(Object.entries({ command: server.command, args: server.args }));
  return pointsAtGateway(entry, [], { env: {}, projectDir: server.cwd });
}
