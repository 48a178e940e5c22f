// The `gatehouse tunnels` commands.
import { withInstallation } from '../../admin/installation.js';
import { listServedServers } from '../../admin/known-servers.js';
import { formatTime, sayCreated, sayListing } from '../../cli/support/print.js';
import type { Config } from '../../config/config.js';
import type { Output } from '../../platform/output.js';
import { plural } from '../../platform/text.js';
import { checkTunnelName, createTunnel, revokeTunnel, rotateTunnel } from './admin.js';
import { describeTunnels, NOT_SERVED, toTunnelStatus, writeConnectLine } from './descriptions.js';

export function create(
  config: Config,
  options: { json?: boolean },
  output: Output,
  name: string,
): Promise<void> {
  // Bad usage is reported before a store is opened.
  checkTunnelName(name, config.servers);
  return withInstallation(config, output, async (installation) => {
    const { serving, isRunning } = installation;
    const { token, narrowedGrants } = await createTunnel(installation, name, config.servers, config.profiles);
    sayCreated(output, options, { name, token }, token);
    if (narrowedGrants > 0)
      output.warn(`dropped the earlier rules for "${name}" from ${plural(narrowedGrants, 'grant')}.`);
    if (isRunning && serving?.commandLine) output.warn(`warning: ${NOT_SERVED.cause}.`);
    const origin = serving?.origin ?? config.publicUrl ?? `http://localhost:${config.port}`;
    output.warn(
      `this token is not shown again. Where the server is, run: ${writeConnectLine(origin, 'TOKEN')}`,
    );
  });
}

export function rotate(
  config: Config,
  options: { now?: boolean; json?: boolean },
  output: Output,
  name: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const token = await rotateTunnel(installation, { name, endsOldNow: options.now === true });
    sayCreated(output, options, { name, token }, token);
    output.warn(
      options.now
        ? 'this token is not shown again. The old ones have ended.'
        : 'this token is not shown again. The old ones work until it is first used, and at most 24 hours.',
    );
  });
}

export function revoke(config: Config, _options: object, output: Output, name: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const grants = await revokeTunnel(installation, name);
    output.say(`Revoked tunnel ${name}.`);
    if (grants > 0) output.say(`Dropped its rules from ${plural(grants, 'grant')}.`);
    if (config.servers.some((server) => server.name === name))
      output.say(
        `${config.path} still has an entry "${name}"; "gatehouse servers remove ${name}" removes it.`,
      );
  });
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { serving, isRunning } = installation;
    const records = await listServedServers(installation);
    const byName = new Map(records.map((record) => [record.name, record]));
    const entries = new Map(config.servers.map((entry) => [entry.name, entry]));
    const toISO = (at: number): string => new Date(at).toISOString();

    function findServer(name: string) {
      if (isRunning) return serving?.commandLine ? NOT_SERVED : byName.get(name);
      const toolCount = byName.get(name)?.toolCount ?? 0;
      return { state: 'offline', cause: 'the gateway is not running', toolCount };
    }

    const tunnels = (await describeTunnels(installation)).map((tunnel) => {
      const { name, createdAt, tokenIssuedAt, oldTokensEndAt } = tunnel;
      return {
        id: name,
        ...toTunnelStatus(tunnel, entries.get(name), findServer(name)),
        createdAt: toISO(createdAt),
        tokenIssuedAt: tokenIssuedAt === null ? null : toISO(tokenIssuedAt),
        oldTokensEndAt: oldTokensEndAt === undefined ? null : toISO(oldTokensEndAt),
      };
    });
    sayListing(output, tunnels, {
      json,
      empty: 'No tunnels. Make one with "gatehouse tunnels create NAME".',
      columns: {
        NAME: ({ id }) => id,
        STATE: ({ state }) => state,
        TOOLS: ({ tools }) => String(tools),
        CREATED: ({ createdAt }) => formatTime(createdAt),
        '': ({ cause, oldTokensEndAt }) =>
          [cause, oldTokensEndAt && `an old token works until ${formatTime(oldTokensEndAt)}`]
            .filter(Boolean)
            .join('; '),
      },
    });
  });
}
