// This module keeps a command from working on an unused store while the user's gateway runs on another.
import { dirname } from 'node:path';
import quote from 'shell-quote/quote.js';
import { listRunningGateways } from '../admin/running-gateways.js';
import type { Config } from '../config/config.js';
import { type LoadConfigOptions, locateConfig } from '../config/loader.js';
import { defaultDataDir } from '../config/paths.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { isServed, wasServed } from '../store/data-folder.js';
import type { Traits } from './support/action.js';

export function requireIntendedGateway(
  config: Config,
  source: LoadConfigOptions,
  { runsAlone }: Traits,
  output: Output,
): void {
  const { flags, env, cwd } = source;
  const isChosen =
    locateConfig(source).isNamed || flags.dataDir || env.GATEHOUSE_DATA_DIR || config.databaseUrl;
  if (isChosen || (runsAlone && (config.exists || config.commandLine))) return;
  const others = listRunningGateways(env);
  if (others.length === 0 || isServed(config.dataDir)) return;

  const lines = others.map(({ url, config: path, dataDir }) => {
    const folder = dataDir === defaultDataDir(path, env) ? [] : ['--data-dir', dataDir];
    return `your gateway at ${url} runs on another store. To use it, add ${quote(['--config', path, ...folder])}`;
  });
  // A config in this folder is a choice too.
  if (wasServed(config.dataDir) || (config.exists && dirname(config.path) === cwd)) {
    for (const line of lines) output.warn(`warning: ${line}`);
    return;
  }
  throw new OperatorError(
    [...lines, 'Nothing was done. For a second gateway, name its config with --config.'].join('\n'),
  );
}
