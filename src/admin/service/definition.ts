// This module decides what the service runs, and which of the caller's variables it gets.
import type { Config } from '../../config/config.js';
import { loadConfig } from '../../config/loader.js';
import { type Environment, homeDir } from '../../config/paths.js';
import { OWN_COMMAND } from '../../platform/installation-paths.js';
import { buildChildEnvironment } from '../../upstreams/stdio/child-environment.js';
import type { ServiceDefinition } from './manager.js';

const OWN_VARIABLE = /^((GATEHOUSE|OTEL)_\w+|XDG_(CONFIG|DATA)_HOME)$/;
/** These describe one terminal session, or become arguments. */
const LEFT_OUT = /^(PATH|TERM|TMPDIR|TE?MP|GATEHOUSE_(CONFIG|DATA_DIR))$/;

/** The service gets the variables that the config refers to and those that servers inherit, and no others. */
export function defineService(
  config: Config,
  env: Environment,
): ServiceDefinition & { referenced: string[] } {
  const read = new Set<string | symbol>();
  const recording = new Proxy<Environment>(
    { ...env, GATEHOUSE_DATA_DIR: undefined },
    { get: (target, name) => read.add(name) && Reflect.get(target, name) },
  );
  const { dataDir } = loadConfig({
    flags: { config: config.path },
    env: recording,
    cwd: homeDir(env),
  }).withSecrets(() => ({ kind: 'unread' }));

  const inherited = buildChildEnvironment(env, { command: 'docker', env: {} });
  const variables = Object.entries(env)
    .filter(
      ([name]) => !LEFT_OUT.test(name) && (read.has(name) || name in inherited || OWN_VARIABLE.test(name)),
    )
    .map(([name, value = '']) => [name, value] as const)
    .sort();
  // A folder that comes from the config is not repeated here, so that it follows an edit.
  const folder = dataDir === config.dataDir ? [] : ['--data-dir', config.dataDir];
  return {
    command: [...OWN_COMMAND, 'serve', '--config', config.path, ...folder],
    path: env.PATH ?? '',
    variables: Object.fromEntries(variables),
    referenced: variables.map(([name]) => name).filter((name) => !(name in inherited || /^XDG_/.test(name))),
  };
}
