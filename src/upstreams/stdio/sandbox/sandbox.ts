// The Sandbox decides how each local server is confined, and starts its process accordingly.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import spawn from 'cross-spawn';
import type { SandboxConfig, StdioServerConfig } from '../../../config/config.js';
import { needsWorkingFolder } from '../../../config/named-paths.js';
import { dataRoot, type Environment, isClientFile } from '../../../config/paths.js';
import { contains, findStats, followLinks } from '../../../platform/real-paths.js';
import { plural } from '../../../platform/text.js';
import { openServerFolder } from '../../../store/server-folders.js';
import type { Confinement } from '../../upstream.js';
import { buildChildEnvironment } from '../child-environment.js';
import { signalGroup } from '../orphans.js';
import { chooseDefaultFiles, chooseStrictFiles, type GatewayPlaces } from './file-rules.js';
import { GatewayFiles, type SandboxSetup } from './gateway-files.js';
import { findHostList } from './network/host-check.js';
import type { HostRecords, StrictStart } from './network/network.js';
import type { Launch, SandboxBackend, SandboxPlan, ServerProcess } from './plan.js';
import { type Availability, findSandbox } from './probe.js';
import { findCommand } from './programs.js';

type Choice =
  | { readonly level: 'strict'; readonly backend: SandboxBackend; readonly rules: SandboxConfig }
  | { readonly level: 'default'; readonly backend: SandboxBackend }
  | { readonly level: 'none'; readonly reason: string; readonly isUnavailable?: true };

/** These call setuid helpers or check their files' owners, which fails in a sandbox as setuid itself does. */
const PRIVILEGED_LAUNCHERS = /^(sudo|doas|su|runuser|pkexec|run0|ssh|podman|snap|flatpak)$/;
const PACKAGE_RUNNERS = /^(npx|uvx)(\.cmd|\.exe)?$/;
const LAUNCH_WAIT_MS = 100;

export class Sandbox {
  readonly #setup: SandboxSetup;
  readonly #places: GatewayPlaces;
  readonly #hosts: HostRecords | undefined;
  readonly #gatewayFiles: GatewayFiles;
  #probing: Promise<Availability> | undefined;
  #onLaunched: (() => void) | undefined;

  constructor(setup: SandboxSetup, env: Environment, hosts?: HostRecords, probing?: Promise<Availability>) {
    this.#setup = setup;
    this.#hosts = hosts;
    this.#probing = probing;
    this.#places = { dataDir: setup.dataDir, dataRoot: dataRoot(env), env };
    this.#gatewayFiles = new GatewayFiles(setup, this.#places);
  }

  /** Hides the files of a saved config too, from servers that already run as well. */
  hide(files: Iterable<string>): void {
    this.#gatewayFiles.hide(files);
  }

  /**
   * A sandbox needs a few turns of the event loop to launch, and the rest of a gateway's start gives none. So that
   * waits briefly for the first launch, and then runs while the servers boot.
   */
  async waitForLaunch(): Promise<void> {
    if (!this.#probing) return;
    const launched = new Promise<void>((resolve) => {
      this.#onLaunched = resolve;
    });
    await Promise.race([
      sleep(LAUNCH_WAIT_MS),
      this.#probing.then((found) => ('backend' in found ? launched : undefined)),
    ]);
  }

  /** Throws an error that names the fix if the server must not start. */
  async prepare(
    server: StdioServerConfig,
    attempt: Pick<StrictStart, 'clock' | 'log' | 'cancellation'>,
  ): Promise<{ confinement: Confinement; start(): ServerProcess }> {
    const env = buildChildEnvironment(this.#places.env, server);
    const launch = { command: server.command, args: server.args, env, cwd: server.cwd };
    const choice = await this.#choose(server, launch);
    const confinement = describe(choice);
    if (choice.level === 'none') {
      if (server.sandbox !== false) this.#gatewayFiles.refuseExposure(server, choice.reason);
      const cwd = choice.isUnavailable ? this.#chooseUnconfinedFolder(server) : server.cwd;
      return { confinement, start: () => spawnUnconfined({ ...launch, cwd }) };
    }
    const { backend } = choice;
    this.#gatewayFiles.reserveConfigPath(server);
    const spawnConfined =
      choice.level === 'strict'
        ? await this.#prepareStrict(this.#planStrict(server, choice.rules, launch), {
            ...attempt,
            server,
            backend,
            env: this.#places.env,
            hosts: this.#hosts,
          })
        : backend.spawn.bind(backend, this.#planDefault(server, launch));
    const start = (): ServerProcess => {
      requireCommand(launch);
      const started = spawnConfined();
      void started.launched?.then(() => this.#onLaunched?.());
      return started;
    };
    return { confinement, start };
  }

  async #choose({ sandbox: rules }: StdioServerConfig, launch: Launch): Promise<Choice> {
    if (rules === false) return { level: 'none', reason: 'its sandbox is switched off' };
    const launcher = findPrivilegedLauncher(launch);
    if (launcher && rules)
      throw new Error(
        `it asks for a sandbox, in which ${launcher} cannot work. Remove "sandbox", or run the server itself`,
      );
    if (launcher) return { level: 'none', reason: `${launcher} cannot work in a sandbox` };
    this.#probing ??= findSandbox(this.#places.env);
    const found = await this.#probing;
    if ('problem' in found) {
      if (rules) throw new Error(`it asks for a sandbox, and none is available: ${found.problem}`);
      return { level: 'none', reason: found.problem, isUnavailable: true };
    }
    if (rules) return { level: 'strict', backend: found.backend, rules };
    if (found.backend.isDefault) return { level: 'default', backend: found.backend };
    return {
      level: 'none',
      reason: 'this system uses one only on request. Set "sandbox": true',
      isUnavailable: true,
    };
  }

  /** Installs the server's package and gives it a proxy, where it needs those. */
  async #prepareStrict(planned: SandboxPlan, start: StrictStart): Promise<() => ServerProcess> {
    const { server, backend } = start;
    const plan = PACKAGE_RUNNERS.test(basename(server.command))
      ? await (await import('./install/install.js')).installPackage(
          planned,
          dirname(this.#createHome(server)),
          start,
        )
      : planned;
    if (!findHostList(server)) return () => backend.spawn(plan);
    return (await import('./network/network.js')).prepareProxy(plan, start);
  }

  #planDefault(server: StdioServerConfig, launch: Launch): SandboxPlan {
    const files = chooseDefaultFiles(server, this.#places);
    return {
      ...launch,
      ...files,
      ...this.#gatewayFiles.protectInDefault(server, files),
      isStrict: false,
      hasNetwork: true,
    };
  }

  #planStrict(server: StdioServerConfig, rules: SandboxConfig, launch: Launch): SandboxPlan {
    const files = chooseStrictFiles(server, rules, launch, this.#places);
    const creatable = rules.denyWrite.find(
      (path) => !existsSync(path) && files.write.some((folder) => contains(folder, path)),
    );
    if (creatable)
      throw new Error(`"denyWrite" cannot protect ${creatable}, which does not exist. Create it`);
    const home = this.#createHome(server);
    const { TMP: _tmp, TEMP: _temp, ...env } = launch.env;
    return {
      ...launch,
      ...files,
      ...this.#gatewayFiles.protectInStrict(server, files, rules.denyRead),
      env: { ...env, HOME: home, TMPDIR: '/tmp', ...server.env },
      cwd: needsWorkingFolder(server, this.#places.env) ? server.cwd : home,
      write: [...files.write, home],
      isStrict: true,
      hasNetwork: rules.network === true,
    };
  }

  #chooseUnconfinedFolder(server: StdioServerConfig): string {
    const { path, commandLine } = this.#setup;
    const { env } = this.#places;
    if (!path) return server.cwd;
    // A client's own file counts on the project's folder, as that client would use it.
    const isOurConfig = !commandLine && !isClientFile(path) && !/^\.?mcp\.json$/.test(basename(path));
    const moves = isOurConfig && runsRegistryPackage(server) && !needsWorkingFolder(server, env);
    return moves ? this.#createHome(server) : server.cwd;
  }

  /** The program is part of the path, so that another one that takes over the entry does not inherit the files. */
  #createHome(server: StdioServerConfig): string {
    const program = hash('sha256', JSON.stringify([basename(server.command), nameProgram(server)]));
    const home = join(openServerFolder(this.#setup.dataDir, server.name), program.slice(0, 12), 'home');
    mkdirSync(home, { recursive: true, mode: 0o700 });
    return home;
  }
}

function spawnUnconfined({ command, args, env, cwd }: Launch): ServerProcess {
  const isWindows = process.platform === 'win32';
  // It gets its own group, so that what it starts can be stopped with it, and Ctrl-C reaches only us.
  const child = spawn(command, [...args], { cwd, env, detached: !isWindows, windowsHide: true });
  return {
    child,
    signal: (signal) =>
      child.pid !== undefined && (isWindows ? child.kill(signal) : signalGroup(child.pid, signal)),
  };
}

/** Throws what starting it outside a sandbox would, since that error is explained better than the sandbox's. */
function requireCommand(launch: Launch): void {
  if (findCommand(launch.command, launch)) return;
  const isThere = launch.command.includes('/') && existsSync(resolve(launch.cwd, launch.command));
  throw Object.assign(new Error('it cannot be run'), { code: isThere ? 'EACCES' : 'ENOENT' });
}

function findPrivilegedLauncher(launch: Launch): string | undefined {
  const file = findCommand(launch.command, launch);
  if (!file) return undefined;
  const name = [file, followLinks(file)]
    .map((path) => basename(path))
    .find((each) => PRIVILEGED_LAUNCHERS.test(each));
  return name ?? ((findStats(file)?.mode ?? 0) & 0o6000 ? basename(file) : undefined);
}

/** Returns the first argument that is no option, without a version. */
function nameProgram({ args }: StdioServerConfig): string {
  return args.find((arg) => !arg.startsWith('-'))?.replace(/(?<=.)(@|==).*/, '') ?? '';
}

/** npx prefers what the project has installed, and that is found only from the project's folder. */
function runsRegistryPackage(server: StdioServerConfig): boolean {
  const isInstalled = ['.', '.bin'].some((folder) =>
    existsSync(resolve(server.cwd, 'node_modules', folder, nameProgram(server))),
  );
  return PACKAGE_RUNNERS.test(basename(server.command)) && !isInstalled;
}

function describe(choice: Choice): Confinement {
  const { level } = choice;
  if (level === 'none') {
    return choice.isUnavailable
      ? {
          level,
          description: 'Not confined: no sandbox is in use on this machine.',
          fix: `${choice.reason}.`,
        }
      : { level, description: `Not confined: ${choice.reason}.` };
  }
  if (level === 'default')
    return {
      level,
      description: "Default sandbox: it has the network, and all files but the gateway's own.",
    };
  const { network } = choice.rules;
  const hosts = typeof network === 'boolean' ? undefined : plural(network.length, 'listed host');
  const reach = hosts ?? (network ? 'the whole network' : 'no network');
  return { level, description: `Strict sandbox: it has only the files that its entry names, and ${reach}.` };
}
