// This module keeps a command from working on a store that is not being served while the user's gateway runs on another.
import quote from 'shell-quote/quote.js';
import { listRunningGateways } from '../admin/running-gateways.js';
import type { Config } from '../config/config.js';
import { type LoadConfigOptions, locateConfig } from '../config/loader.js';
import { defaultDataDir } from '../config/paths.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { isServed } from '../store/data-folder.js';
import type { Traits } from './support/action.js';

export function requireIntendedGateway(
  config: Config,
  source: LoadConfigOptions,
  { runsAlone }: Traits,
  output: Output,
): void {
  const { flags, env } = source;
  const isChosen =
    locateConfig(source).isNamed || flags.dataDir || env.GATEHOUSE_DATA_DIR || config.databaseUrl;
  if (isChosen || (runsAlone && (config.exists || config.commandLine))) return;
  const others = listRunningGateways(env);
  if (others.length === 0 || isServed(config.dataDir)) return;

  for (const { url, config: path, dataDir } of others) {
    const folder = dataDir === defaultDataDir(path, env) ? [] : ['--data-dir', dataDir];
    output.warn(
      `your gateway at ${url} runs on another store. To use it, add ${quote(['--config', path, ...folder])}`,
    );
  }
  throw new OperatorError('Nothing was done. For a second gateway, name its config with --config.');
}
