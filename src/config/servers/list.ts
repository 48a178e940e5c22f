// This module reads all the servers of a config file.
import { plural } from '../../platform/text.js';
import { addRestrictions, createRuleReader } from '../clients/restrictions.js';
import { reportUnreadServers } from '../clients/unread-servers.js';
import type { Config, ServerEntry } from '../config.js';
import { ConfigFault, MissingSecret, type Warn } from '../faults.js';
import { findValue, isTable, type Table } from '../table.js';
import type { Variables } from '../variables.js';
import { readServer } from './entry.js';
import { addSharedDenials } from './sandbox.js';
import { findAllSources, findSources } from './sources.js';

interface ServersContext {
  readonly configPath: string;
  readonly cwd: string;
  readonly variables: Omit<Variables, 'projectDir'>;
  readonly warn: Warn;
}

const NO_SERVER = 'no server is configured; add one under "mcpServers"';

/** The file of a gateway that has tunnels may rightly name no server. */
export function dropNoServerWarning(config: Config): Config {
  return { ...config, warnings: config.warnings.filter((warning) => !warning.endsWith(NO_SERVER)) };
}

/** Reads every server, in the file's order. A fault in an entry marks that one as broken, and spares the rest. */
export function readServers(
  root: Table,
  { configPath, cwd, variables, warn }: ServersContext,
): ServerEntry[] {
  const inputDefaults = readInputDefaults(root);
  const sources = findSources(root, configPath, cwd);
  const elsewhere = findAllSources(root, configPath).filter(
    ({ path, projectDir }) =>
      path[0] === 'projects' &&
      !sources.some((source) => source.projectDir === projectDir && source.path[0] === 'projects'),
  );
  if (elsewhere.length > 0) {
    warn(
      ['projects'],
      `left out ${plural(elsewhere.length, 'server')} of other folders; run in a project's folder to serve its own, ` +
        'or gather them all with "gatehouse servers import"',
    );
  }
  reportUnreadServers(root, configPath, warn);
  if (sources.length === 0 && !root.get('webhooks')) warn([], NO_SERVER);

  const readRestrictions = createRuleReader({ file: configPath, root }, variables.env, variables.onReadFile);
  return sources.map((source) => {
    const { name, excludedBy, projectDir } = source;
    if (excludedBy !== undefined) return { kind: 'disabled', name, cause: `"${excludedBy}" rules it out` };
    const { deniedBy, switchedOffBy, ...restrictions } = readRestrictions(source, [projectDir, cwd]);
    if (deniedBy) return { kind: 'disabled', name, cause: `${deniedBy} denies it` };
    // A client that reaches a server through this gateway has its own copy switched off, so that is no denial.
    if (switchedOffBy && switchedOffBy !== configPath)
      warn(
        source.path,
        `is served, although ${switchedOffBy} switches it off for the client; to stop it here too, disable its entry`,
      );
    const value = isTable(source.value)
      ? addRestrictions(addSharedDenials(source.value, root), restrictions)
      : source.value;
    try {
      return readServer({ ...source, value }, { ...variables, projectDir, inputDefaults }, warn);
    } catch (error) {
      if (!(error instanceof ConfigFault)) throw error;
      const cause = `${configPath}: ${error.message}`;
      return { kind: 'broken', name, cause, ...(error instanceof MissingSecret && { lacksSecret: true }) };
    }
  });
}

/** Reads the defaults of VS Code's `inputs`, by id. */
export function readInputDefaults(root: Table): Map<string, string> {
  const defaults = new Map<string, string>();
  for (const input of [root.get('inputs'), findValue(root, ['mcp', 'inputs'])].flat()) {
    const id = findValue(input, ['id']);
    const value = findValue(input, ['default']);
    if (typeof id === 'string' && typeof value === 'string') defaults.set(id, value);
  }
  return defaults;
}
