// `gatehouse service` installs, removes and inspects the user's service. Only installing needs a config.
import { existsSync } from 'node:fs';
import { listRunningGateways } from '../../admin/running-gateways.js';
import { findServiceManager, installService, uninstallService } from '../../admin/service/service.js';
import type { Config } from '../../config/config.js';
import { createOutput, type Output } from '../../platform/output.js';
import { sayJSON } from '../support/print.js';

export async function install(config: Config, options: { json?: boolean }, output: Output): Promise<void> {
  const { notes } = await installService(config, process.env, { restart: true });
  await status(options, output);
  for (const note of notes) (options.json ? output.warn : output.say)(note);
}

export async function uninstall(): Promise<void> {
  const wasInstalled = await uninstallService(process.env);
  createOutput(process).say(
    wasInstalled
      ? 'Stopped and removed the service. The config and the data stay.'
      : 'No service is installed.',
  );
}

export async function status({ json }: { json?: boolean }, output = createOutput(process)): Promise<void> {
  const { name, file, logCommand, isRunning } = await findServiceManager(process.env);
  const installed = existsSync(file);
  const running = installed && (await isRunning());
  const gateways = listRunningGateways(process.env);
  if (json) return sayJSON(output, { manager: name, installed, running, file, gateways });

  output.say(
    installed
      ? `The service in ${file} is ${running ? 'running' : 'not running. "gatehouse service install" starts it'}.`
      : 'No service is installed. "gatehouse service install" installs one.',
  );
  for (const { url, config } of gateways) output.say(`A gateway serves ${config} at ${url}`);
  if (installed) output.say(`To follow its log, run: ${logCommand}`);
}
