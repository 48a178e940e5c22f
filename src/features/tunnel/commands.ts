// The `gatehouse tunnels` commands.
import { listGrantsLosingRules } from '../../access/grants/server-rules.js';
import { withInstallation } from '../../admin/installation.js';
import { formatTime, sayListing } from '../../cli/support/print.js';
import type { Config } from '../../config/config.js';
import { listServerRecords } from '../../gateway/catalog/server-records.js';
import type { Output } from '../../platform/output.js';
import { plural } from '../../platform/text.js';
import { describeTunnels, NOT_SERVED, toTunnelStatus, writeConnectLine } from './descriptions.js';
import { checkTunnelName } from './tunnel-names.js';
import { createTunnel, revokeTunnel, rotateTunnel } from './tunnel-store.js';

export function create(config: Config, _options: object, output: Output, name: string): Promise<void> {
  checkTunnelName(name, config.servers);
  return withInstallation(config, output, async ({ store, clock, serving, isRunning }) => {
    const heirs = await listGrantsLosingRules(store.db, name);
    output.say(await createTunnel(store, name, clock.now()));
    if (heirs.length > 0)
      output.warn(`dropped the earlier rules for "${name}" from ${plural(heirs.length, 'grant')}.`);
    if (isRunning && serving?.commandLine) output.warn(`warning: ${NOT_SERVED.cause}.`);
    const origin = serving?.origin ?? config.publicUrl ?? `http://localhost:${config.port}`;
    output.warn(
      `this token is not shown again. Where the server is, run: ${writeConnectLine(origin, 'TOKEN')}`,
    );
  });
}

export function rotate(
  config: Config,
  options: { now?: boolean },
  output: Output,
  name: string,
): Promise<void> {
  return withInstallation(config, output, async ({ store, clock }) => {
    output.say(await rotateTunnel(store, { name, endsOldNow: options.now === true }, clock.now()));
    output.warn(
      options.now
        ? 'this token is not shown again. The old ones have ended.'
        : 'this token is not shown again. The old ones work until it is first used, and at most 24 hours.',
    );
  });
}

export function revoke(config: Config, _options: object, output: Output, name: string): Promise<void> {
  return withInstallation(config, output, async ({ store, clock }) => {
    const grants = await revokeTunnel(store, name, clock.now());
    output.say(`Revoked tunnel ${name}.`);
    if (grants > 0) output.say(`Dropped its rules from ${plural(grants, 'grant')}.`);
    if (config.servers.some((server) => server.name === name))
      output.say(
        `${config.path} still has an entry "${name}"; "gatehouse servers remove ${name}" removes it.`,
      );
  });
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async ({ store: { db }, clock, serving, isRunning }) => {
    const records = serving ? await listServerRecords(db, serving.commandLine) : [];
    const byName = new Map(records.map((record) => [record.name, record]));
    const entries = new Map(config.servers.map((entry) => [entry.name, entry]));
    const toISO = (at: number): string => new Date(at).toISOString();

    function findServer(name: string) {
      if (isRunning) return serving?.commandLine ? NOT_SERVED : byName.get(name);
      const toolCount = byName.get(name)?.toolCount ?? 0;
      return { state: 'offline', cause: 'the gateway is not running', toolCount };
    }

    const tunnels = (await describeTunnels(db, clock.now())).map((tunnel) => {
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
