// Reads and checks the options and environment variables of `gatehouse connect`.
import { basename, resolve } from 'node:path';
import { OptionsError } from '../../../client/errors.js';
import type { Roles } from '../../../client/options.js';
import { readTarget, type Target, type TargetOptions } from '../../../client/target.js';
import { TUNNEL_PATH } from '../../../client/tunnel.js';
import type { StdioServerConfig } from '../../../config/config.js';
import { ConfigFault } from '../../../config/faults.js';
import { type Environment, expandHome } from '../../../config/paths.js';
import { findServerSecrets } from '../../../config/secrets.js';
import { DEFAULT_TIMEOUTS, SERVER_DEFAULTS } from '../../../config/servers/defaults.js';
import { readSandbox } from '../../../config/servers/sandbox.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { quote } from '../../../platform/text.js';

export interface ConnectOptions extends TargetOptions {
  readonly role?: readonly string[] | undefined;
  readonly passEnv?: readonly string[] | undefined;
  readonly isolation?: string | undefined;
  readonly sandbox?: boolean | undefined;
  readonly sandboxRead?: readonly string[] | undefined;
  readonly sandboxWrite?: readonly string[] | undefined;
  readonly sandboxNetwork?: readonly string[] | undefined;
}

/** A comma between braces belongs to its pattern, as in `a{1,3}`. */
const BETWEEN_PATTERNS = /,(?![^{]*\})/;

/** Throws an OperatorError for bad usage. */
export function readConnectOptions(
  [command, ...args]: readonly string[],
  options: ConnectOptions,
  env: Environment,
): { target: Target; roles: Roles; server: StdioServerConfig } {
  if (!command) throw usage('give the server\'s command after "--".');
  const target = requireTarget(options);
  const passed = readPassedVariables(options.passEnv ?? [env.GATEHOUSE_PASS_ENV ?? ''], env, target.token);
  const isolation = options.isolation ?? (env.GATEHOUSE_ISOLATION || 'shared');
  if (isolation !== 'shared' && isolation !== 'grant' && isolation !== 'project')
    throw usage(`the isolation ${quote(isolation)} is unknown. Write "shared", "grant" or "project".`);
  return {
    target,
    roles: readRoles(options.role ?? []),
    server: {
      ...SERVER_DEFAULTS,
      ...DEFAULT_TIMEOUTS,
      startupTimeoutMs: readStartupTimeout(env.GATEHOUSE_STARTUP_TIMEOUT_MS),
      kind: 'stdio',
      name: basename(command),
      prefix: '',
      isolation,
      idleStopMs: undefined,
      command,
      args,
      env: Object.fromEntries(passed),
      cwd: process.cwd(),
      cwdIsExplicit: false,
      sandbox: readSandboxFlags(options, env),
      ...findServerSecrets(passed, args),
    },
  };
}

function requireTarget(options: TargetOptions): Target {
  try {
    return readTarget(options, TUNNEL_PATH);
  } catch (error) {
    throw error instanceof OptionsError ? usage(error.message) : error;
  }
}

function readPassedVariables(lists: readonly string[], env: Environment, token: string): [string, string][] {
  const names = lists.flatMap((list) => list.split(',')).map((name) => name.trim());
  return names.filter(Boolean).map((name) => {
    if (name.includes('='))
      throw usage('name the variables to pass on, and set their values in the environment.');
    const value = env[name];
    if (typeof value !== 'string')
      throw usage(`the variable ${quote(name)} is to be passed on, but is not set. Set it, or leave it out.`);
    if (name.toUpperCase() === 'GATEHOUSE_TOKEN' || value.includes(token))
      throw usage(`${quote(name)} holds the tunnel's token, which the server must not see. Leave it out.`);
    return [name, value];
  });
}

/** Any rule asks for a strict sandbox, as an object does in the config. */
function readSandboxFlags(options: ConnectOptions, env: Environment): StdioServerConfig['sandbox'] {
  const { sandbox, sandboxRead, sandboxWrite, sandboxNetwork } = options;
  if (!sandboxRead && !sandboxWrite && !sandboxNetwork && !sandbox) return sandbox;
  if (sandbox === false) throw usage('--no-sandbox contradicts the other --sandbox options. Leave it out.');
  const hosts = sandboxNetwork?.flatMap((list) => list.split(',')).map((host) => host.trim());
  const network = /^(true|false)$/.test(String(hosts)) ? String(hosts) === 'true' : hosts;
  const rules = new Map(Object.entries({ read: sandboxRead, write: sandboxWrite, network }));
  try {
    return readSandbox(new Map([['sandbox', rules]]), [], (path) => resolve(expandHome(path, env)));
  } catch (error) {
    throw error instanceof ConfigFault
      ? usage(error.message.replace(/^sandbox\.(\w+)\S*/, '--sandbox-$1'))
      : error;
  }
}

function readStartupTimeout(given: string | undefined): number {
  if (!given) return DEFAULT_TIMEOUTS.startupTimeoutMs;
  if (/^[1-9]\d{0,8}$/.test(given)) return Number(given);
  throw usage(`GATEHOUSE_STARTUP_TIMEOUT_MS is ${quote(given)}. Give whole milliseconds, such as 300000.`);
}

function readRoles(declarations: readonly string[]): Roles {
  const roles = new Map<string, string[]>();
  for (const declaration of declarations) {
    const [, name, patterns] = /^([^=]+)=(.+)$/s.exec(declaration) ?? [];
    if (!name || !patterns)
      throw usage(`--role ${quote(declaration)} is not NAME=PATTERN. Write it like viewer=list_*,get_*.`);
    roles.set(name, [...(roles.get(name) ?? []), ...patterns.split(BETWEEN_PATTERNS).filter(Boolean)]);
  }
  return Object.fromEntries(roles);
}

function usage(message: string): OperatorError {
  return new OperatorError(message, 2);
}
