// `gatehouse doctor` runs every check in checks/ and prints what they find.
import { type Installation, withInstallation } from '../../admin/installation.js';
import { readPinState } from '../../admin/pins.js';
import { addTunnels } from '../../admin/servers/tunnels.js';
import { readStoredServers } from '../../admin/status.js';
import { resolveSecrets } from '../../app/secrets/secret-resolver.js';
import type { Config } from '../../config/config.js';
import { dropNoServerWarning } from '../../config/servers/list.js';
import type { Output } from '../../platform/output.js';
import { sayJSON } from '../support/print.js';
import { rebuildCatalog } from './catalog.js';
import { checkConfig, checkStore } from './checks/config.js';
import { checkPins } from './checks/pins.js';
import { checkPublicURL } from './checks/public-url.js';
import { checkSandboxes, checkServers, checkTunnelNames, compareWithRunning } from './checks/servers.js';
import { checkSSO } from './checks/sso.js';
import { checkDocuments, checkTools } from './checks/tools.js';
import { type Finding, sayFindings } from './findings.js';
import { tryServers } from './trial-run.js';

/** Tries the config, each server and the public URL, and says how to mend each fault. Returns the exit code. */
export function doctor(config: Config, options: { json?: boolean }, output: Output): Promise<number> {
  return withInstallation(config, output, async (installation) => {
    const findings = await examine(await resolveSecrets(config, 'wait'), installation, output);
    if (options.json) sayJSON(output, findings);
    else sayFindings(output, findings);
    return findings.some(({ level }) => level === 'fault') ? 1 : 0;
  });
}

async function examine(written: Config, installation: Installation, output: Output): Promise<Finding[]> {
  const running = installation.isRunning ? installation.serving : undefined;

  const commandLine = running?.commandLine ?? '';
  const { tunnels, records: stored } = await readStoredServers(installation, commandLine);
  const served = addTunnels(written.servers, tunnels);
  const config = dropNoServerWarning({ ...written, servers: served });

  const { records, findings } = running
    ? { records: stored, findings: compareWithRunning(config, running, stored) }
    : await tryServers(config, stored, installation, output);
  // The file's entries say nothing about a server that was given after `serve --`.
  const entries = running?.commandLine ? [] : config.servers;
  const pins = await readPinState(installation, commandLine);
  const servers = rebuildCatalog(entries, records, pins.accepted, config.profiles);
  return [
    ...checkConfig(config, running),
    ...checkStore(config, installation),
    ...(await checkSSO(config, installation.clock, running?.origin ?? config.publicUrl)),
    ...findings,
    ...checkServers(servers, running !== undefined),
    ...checkSandboxes(servers),
    ...checkTunnelNames(written, tunnels),
    ...checkDocuments(servers),
    ...checkTools(servers),
    ...checkPins(servers, pins.changes),
    ...(await checkPublicURL(config, installation, running)),
  ];
}
