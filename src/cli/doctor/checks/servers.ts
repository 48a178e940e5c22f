// These checks report each server's state, and where the running gateway differs from the config.
import { match } from 'ts-pattern';
import type { Tunnel } from '../../../admin/servers/tunnels.js';
import type { Config } from '../../../config/config.js';
import { INBOX_SHADOWED } from '../../../features/tunnel/registry.js';
import type { ListKind } from '../../../gateway/catalog/entries.js';
import type { ServerRecord } from '../../../gateway/catalog/server-records.js';
import { eraOf } from '../../../mcp/protocol.js';
import { plural, printable, quote } from '../../../platform/text.js';
import { VERSION } from '../../../platform/version.js';
import type { Serving } from '../../../store/settings.js';
import { isDocumentListing } from '../../../upstreams/openapi/load/loader-messages.js';
import type { ExaminedServer } from '../catalog.js';
import { type Finding, fault, note, ok, warning } from '../findings.js';

const SHOWN_FEATURES = 16;
const RELOAD = 'Save the config again and read what "serve" prints about it, or restart the gateway.';

/** Each server's handshake, or why there is none. */
export function checkServers(servers: readonly ExaminedServer[], isRunning: boolean): Finding[] {
  return servers.flatMap((server) => {
    const { name, state, cause } = server.record;
    // The config's findings have said this already.
    if (server.entry?.kind === 'broken' && server.entry.cause === cause) return [];
    const id = `server:${name}`;
    const subject = `server ${quote(name)}`;
    // A laptop that is asleep is no fault of the gateway's.
    if (server.entry?.kind === 'tunnel' && server.entry.createdAt && state === 'offline') {
      return isRunning
        ? warning(id, `${subject} is offline: ${cause}`, 'Start its service, and read what that prints.')
        : note(id, `${subject} is a tunnel, and was not tried`, 'Run doctor while "gatehouse serve" runs.');
    }
    if (server.entry?.kind === 'webhooks' && !isRunning)
      return note(
        id,
        `${subject} is built in, and was not tried`,
        'Run doctor while "gatehouse serve" runs.',
      );
    return match(state)
      .with('disabled', () => ok(id, `${subject} is disabled`))
      .with('offline', () =>
        fault(
          id,
          `${subject} is offline: ${cause}`,
          'Remove that cause, or set "disabled": true on it. "gatehouse check" shows how its entry was read.',
        ),
      )
      .with('starting', () =>
        warning(
          id,
          `${subject} is ${cause ? `starting again: ${cause}` : 'still starting'}`,
          'Run doctor again in a moment. The stderr of "serve" has what the server writes.',
        ),
      )
      .with('ready', 'idle', () => {
        const message = `${subject} is ${state}: ${describeHandshake(server)}`;
        return cause ? warning(id, `${message}; but it is limited`, cause) : ok(id, message);
      })
      .exhaustive();
  });
}

/** Says how each local server is confined, and how to confine one that is not. */
export function checkSandboxes(servers: readonly ExaminedServer[]): Finding[] {
  return servers.flatMap(({ record: { name, confinement } }) => {
    if (!confinement) return [];
    const message = `server ${quote(name)}: ${confinement.description}`;
    return confinement.fix
      ? note(`sandbox:${name}`, message, confinement.fix)
      : ok(`sandbox:${name}`, message);
  });
}

export function checkTunnelNames({ servers }: Config, tunnels: readonly Tunnel[]): Finding[] {
  const stored = new Set(tunnels.map(({ name }) => name));
  return servers
    .filter((entry) => stored.has(entry.name) && entry.kind !== 'tunnel' && !('cause' in entry))
    .map(({ name, kind }) =>
      kind === 'webhooks'
        ? warning(`tunnel:${name}`, INBOX_SHADOWED.problem, INBOX_SHADOWED.fix)
        : fault(
            `tunnel:${name}`,
            `tunnel ${quote(name)} is refused, because a server of another type has its name`,
            'Rename that server in the config, or revoke the tunnel.',
          ),
    );
}

/** Reports where the running gateway, whose records are reported, differs from the file and from this command. */
export function compareWithRunning(
  config: Config,
  running: Serving,
  records: readonly ServerRecord[],
): Finding[] {
  const { version, pid, listening, commandLine } = running;
  // The stored process and address are those of the replica that started last, which may be gone.
  const place = config.databaseUrl ? '' : ` as process ${pid}, listening on ${listening}`;
  const gateway = `Gatehouse ${version} is running${place}`;
  const lacked = config.servers.filter(
    (entry) =>
      !('cause' in entry) &&
      (commandLine !== '' || !records.some(({ name, state }) => name === entry.name && state !== 'disabled')),
  );
  const dropped = commandLine
    ? []
    : records.filter(({ name }) => !config.servers.some((entry) => entry.name === name));
  return [
    version === VERSION
      ? ok('gateway', gateway)
      : note('gateway', `${gateway}, but this is ${VERSION}`, 'Restart the gateway to run this version.'),
    ...lacked.map(({ name }) =>
      warning(
        `not-served:${name}`,
        `server ${quote(name)} is in the config, but the running gateway does not have it, so it was not tried`,
        commandLine ? 'Restart "gatehouse serve" without "-- COMMAND", which replaces the servers.' : RELOAD,
      ),
    ),
    ...dropped.map(({ name }) =>
      warning(
        `not-configured:${name}`,
        `server ${quote(name)} is served, but is not in ${config.path}`,
        RELOAD,
      ),
    ),
  ];
}

function describeHandshake({ record: { listing }, entry, entries }: ExaminedServer): string {
  if (entry?.kind === 'http' && entry.account === 'user')
    return 'each user links their own account, and none was tried';
  if (!listing) return 'it has listed nothing yet';
  const { protocolVersion, features } = listing.handshake;
  // An MCP revision is a date. The atc daemon counts its own.
  const protocol = /^\d{4}-/.test(protocolVersion)
    ? `MCP ${protocolVersion} (${eraOf(protocolVersion)})`
    : `protocol ${protocolVersion}`;
  const count = (kind: ListKind, noun: string): string =>
    plural([...entries[kind].values()].filter(({ listed }) => listed).length, noun);
  if (isDocumentListing(listing)) return `${protocolVersion}; ${count('tools', 'tool')}`;
  const counts = [
    count('tools', 'tool'),
    count('prompts', 'prompt'),
    count('resources', 'resource'),
    count('resourceTemplates', 'template'),
  ];
  const shown = features.slice(0, SHOWN_FEATURES).map((feature) => printable(feature).slice(0, 64));
  if (features.length > shown.length) shown.push('and more');
  return `${protocol}; ${counts.join(', ')}; capabilities: ${shown.join(', ') || 'none'}`;
}
