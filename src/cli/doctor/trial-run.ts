// When no gateway runs, this module starts each server once to see whether it works.
import { findKeyring, type Installation } from '../../admin/installation.js';
import { createHostRecords } from '../../app/servers/host-records.js';
import { listBuiltInKinds, startUpstream } from '../../app/servers/upstream-kinds.js';
import type { Config, ServerConfig } from '../../config/config.js';
import { LOCAL_TUNNELS } from '../../features/tunnel/feature.js';
import type { ServerRecord } from '../../gateway/catalog/server-records.js';
import { within } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { createSecret } from '../../platform/secrets.js';
import { plural } from '../../platform/text.js';
import { createKeyring, type Keyring } from '../../store/keyring.js';
import type { OAuthContext } from '../../upstreams/http/oauth/context.js';
import { Sandbox } from '../../upstreams/stdio/sandbox/sandbox.js';
import { STOP_SIGNALS } from '../support/stop-signals.js';
import { type Finding, fault } from './findings.js';

type Outcome = Pick<ServerRecord, 'state' | 'cause' | 'listing' | 'confinement'>;

const TIMEOUT_SECONDS = 30;
const KEPT_LINES = 3;

/** Starts every server as `serve` would, sees how each fares, and stops them all. The records are not stored. */
export async function tryServers(
  config: Config,
  stored: readonly ServerRecord[],
  installation: Installation,
  output: Output,
): Promise<{ records: ServerRecord[]; findings: Finding[] }> {
  const { keyring, findings } = await chooseKeyring(installation);
  const services = { ...installation, keyring, output, config };
  const sandbox = new Sandbox(
    config,
    process.env,
    createHostRecords(installation, () => {}, ''),
  );
  const count = config.servers.filter(
    (entry) => !('cause' in entry) && entry.kind !== 'tunnel' && entry.kind !== 'webhooks',
  ).length;
  if (count > 0)
    output.warn(`no gateway is running; trying ${plural(count, 'server')} for up to ${TIMEOUT_SECONDS} s`);

  // A signal would end us without the exit handlers, which kill each child's process group.
  const exit = (): never => process.exit(1);
  for (const signal of STOP_SIGNALS) process.on(signal, exit);
  try {
    const records = config.servers.map(async (entry): Promise<ServerRecord> => {
      const { claims, promptClaims } = stored.find(({ name }) => name === entry.name) ?? {};
      const outcome: Outcome =
        'cause' in entry
          ? {
              state: entry.kind === 'broken' ? 'offline' : 'disabled',
              cause: entry.cause,
              listing: undefined,
            }
          : await tryServer(entry, config, services, sandbox);
      return {
        name: entry.name,
        toolCount: outcome.listing?.tools.length ?? 0,
        claims,
        promptClaims,
        ...outcome,
      };
    });
    return { records: await Promise.all(records), findings };
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, exit);
  }
}

async function tryServer(
  entry: ServerConfig,
  config: Config,
  services: OAuthContext,
  sandbox: Sandbox,
): Promise<Outcome> {
  if (entry.kind === 'webhooks')
    return { state: 'offline', cause: 'it runs inside "gatehouse serve"', listing: undefined };
  const { clock } = services;
  let lastLines: string[] = [];
  const output: Output = {
    ...services.output,
    warn(line) {
      lastLines = [...lastLines.slice(1 - KEPT_LINES), line.replace(`server "${entry.name}" says: `, '')];
    },
  };
  const { upstreamMessageBytes: maxMessageBytes, childrenPerServer: maxChildren } = config.limits;
  const context = { clock, output, env: process.env, maxMessageBytes, maxChildren };
  const upstream = startUpstream(
    { ...listBuiltInKinds(services, { dataDir: undefined, sandbox }), tunnel: LOCAL_TUNNELS.startUpstream },
    entry,
    context,
  );
  try {
    const settled = new Promise<Outcome>((resolve) => {
      function look(): void {
        const { state, cause } = upstream.status();
        if (state !== 'starting')
          resolve({ state, cause, listing: upstream.list(), confinement: upstream.confinement?.() });
      }
      upstream.listen(look);
      look();
    });
    const outcome = await within(clock, TIMEOUT_SECONDS * 1000, settled);
    if (outcome) return outcome;
    const cause =
      `it did not answer within ${TIMEOUT_SECONDS} s. Check that ${entry.kind === 'openapi' ? 'its "spec" can be read' : 'it is an MCP server'}; ` +
      'if it is only slow to start, run doctor while "gatehouse serve" runs.' +
      (lastLines.length > 0 ? ` Its last lines: ${lastLines.join(' | ')}` : '');
    return { state: 'offline', cause, listing: undefined };
  } finally {
    await upstream.close();
  }
}

/** Without the store's own keyring, the servers are tried with one that opens nothing. */
async function chooseKeyring(installation: Installation): Promise<{ keyring: Keyring; findings: Finding[] }> {
  const throwaway = createKeyring(createSecret());
  try {
    return { keyring: (await findKeyring(installation)) ?? throwaway, findings: [] };
  } catch (error) {
    if (!(error instanceof OperatorError)) throw error;
    const fix = 'Settle this first: without the secret, servers that use OAuth seem to be signed out.';
    return { keyring: throwaway, findings: [fault('secret', error.message, fix)] };
  }
}
