// `gatehouse hosts` lists the hosts that sandboxes have refused, allows one, and takes that back.
import { withInstallation } from '../../admin/installation.js';
import { allowHost, listHosts, removeHost } from '../../admin/servers/hosts.js';
import type { Config, ServerEntry } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { formatTime, sayCreated, sayListing } from '../support/print.js';

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const hosts = (await listHosts(installation, config.servers)).map((host) => ({
      ...host,
      id: `${host.server} ${host.destination}`,
      at: new Date(host.at).toISOString(),
    }));
    sayListing(output, hosts, {
      json,
      empty: 'No sandbox has refused a host.',
      columns: {
        SERVER: ({ server }) => server,
        HOST: ({ destination }) => destination,
        STATE: ({ state }) => state,
        WHEN: ({ at }) => formatTime(at),
        NOTE: ({ configFix }) => configFix ?? '',
      },
    });
  });
}

export function allow(
  config: Config,
  { operands: [host = ''], json }: { operands: readonly string[]; json?: boolean },
  output: Output,
  server: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    await allowHost(installation, requireEntry(config, server), host);
    sayCreated(output, { json }, { server, destination: host }, `Allowed ${host} for ${quote(server)}.`);
  });
}

export function remove(
  config: Config,
  { operands: [host = ''] }: { operands: readonly string[] },
  output: Output,
  server: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    await removeHost(installation, { name: server }, host);
    output.say(`Removed ${host} for ${quote(server)}.`);
  });
}

function requireEntry({ servers, path }: Config, name: string): ServerEntry {
  const entry = servers.find((server) => server.name === name);
  if (entry) return entry;
  throw new OperatorError(
    `${path} has no server ${quote(name)}. "gatehouse hosts list" shows the servers and their hosts.`,
  );
}
