// This module runs the gateway as a systemd user unit.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { dataRoot, type Environment, userConfigDir } from '../../config/paths.js';
import { runTool, type ServiceDefinition, type ServiceManager } from './manager.js';

const UNIT = 'gatehouse.service';

export function createSystemd(env: Environment): ServiceManager {
  const file = join(userConfigDir(env), 'systemd', 'user', UNIT);
  // systemd shows a unit's own variables to every program of the user, and the sandbox hides this folder.
  const variablesFile = join(dataRoot(env), 'service.env');
  const systemctl = (...args: string[]) => runTool(env, 'systemctl', '--user', ...args);
  return {
    name: 'systemd',
    file,
    files: [file, variablesFile],
    logCommand: 'journalctl --user-unit gatehouse --follow',
    render: (definition) => [renderUnit(definition, variablesFile), renderVariables(definition)],
    quote: quoteArgument,
    probe: () => systemctl('show-environment'),
    async start() {
      // With its path, the unit is found even if systemd has another XDG_CONFIG_HOME than the caller.
      await systemctl('enable', file);
      await systemctl('daemon-reload');
      await systemctl('restart', UNIT);
    },
    async stop() {
      await systemctl('stop', UNIT);
      await systemctl('disable', UNIT);
    },
    isRunning: () =>
      systemctl('is-active', UNIT).then(
        () => true,
        () => false,
      ),
    // The journal may not learn the unit of a process that ends at once.
    readLog: () =>
      runTool(env, 'journalctl', '-qt', 'gatehouse', `_UID=${process.getuid?.()}`, '-ocat', '--since=-2min'),
    listAdvice: () =>
      env.USER && existsSync(join('/var/lib/systemd/linger', env.USER))
        ? []
        : ['It runs while you are logged in. To run it from boot, run "loginctl enable-linger".'],
  };
}

function renderUnit(
  { command: [program = '', ...args], path }: ServiceDefinition,
  variables: string,
): string {
  return `# Written by "gatehouse service install". Make changes with "systemctl --user edit gatehouse".
[Unit]
Description=Gatehouse MCP gateway

[Service]
Type=exec
ExecStart=${[quote(program), ...args.map(quoteArgument)].join(' ')}
Environment=${quote(`PATH=${path}`)}
EnvironmentFile=${variables.replace(/[\\*?[]/g, '\\$&').replaceAll('%', '%%')}
SyslogIdentifier=gatehouse
Restart=always
RestartSec=5
# Only the gateway gets SIGTERM. It gives calls 30 seconds to finish, and then stops its servers.
KillMode=mixed
TimeoutStopSec=45
# The gateway restarts a server that runs out of memory.
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
}

function renderVariables({ variables }: ServiceDefinition): string {
  return Object.entries(variables)
    .map(([name, value]) => `${name}="${value.replace(/["\\$`]/g, '\\$&')}"\n`)
    .join('');
}

/** A unit has JSON's escapes, and `%` starts a specifier. */
function quote(text: string): string {
  return JSON.stringify(text).replaceAll('%', '%%');
}

/** In an argument, `$` starts a variable too. */
function quoteArgument(text: string): string {
  return quote(text).replace(/\$/g, '$&$&');
}
