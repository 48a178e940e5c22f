// Under a strict sandbox, npx and uvx cannot download anything. So their package is installed first, in a sandbox
// with the registry and none of the server's files or variables, and the server is then the installed program.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, delimiter, dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { readCapped } from '../../../../platform/capped-body.js';
import { sleep } from '../../../../platform/clock.js';
import { findDestination } from '../../../../platform/host-patterns.js';
import { messageOf } from '../../../../platform/operator-error.js';
import { findStats } from '../../../../platform/real-paths.js';
import { tryLockFile } from '../../../../store/file-lock.js';
import { readChildOutput } from '../../child-output.js';
import { prepareProxy, type StrictStart } from '../network/network.js';
import type { SandboxPlan } from '../plan.js';
import { findCommand, findProgramPaths, listSystemPaths } from '../programs.js';
import type { InstallCommand } from './installer.js';
import { createNpxInstaller, planLocalRun } from './npx.js';
import { createUvxInstaller } from './uvx.js';

/** A start looks for a newer version if the last look is older than this. */
const FRESH_MS = 3_600_000;
const LOCK_POLL_MS = 100;
const OUTPUT_BYTES = 256 * 1024;
const SETTINGS_VARIABLES = /^(npm_config_|UV_|XDG_)/i;
const CERTIFICATE_VARIABLES = /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/;

/** Returns the plan that runs the installed program. `serverFolder` must be out of the server's reach. */
export async function installPackage(
  plan: SandboxPlan,
  serverFolder: string,
  start: StrictStart,
): Promise<SandboxPlan> {
  const runner = findCommand(plan.command, plan);
  if (!runner) return plan;
  const isNpx = basename(runner) === 'npx';
  const local = isNpx && planLocalRun(plan, start.server.cwd, runner);
  if (local) return local;
  const manager = join(dirname(runner), isNpx ? 'npm' : 'uv');
  const settings = pick({ ...start.env, ...start.server.env }, SETTINGS_VARIABLES);
  const launch = { ...plan, env: { ...settings, HOME: start.env.HOME, PATH: plan.env.PATH } };
  const folder = join(serverFolder, 'packages');
  const installer = (isNpx ? createNpxInstaller : createUvxInstaller)(launch, manager, folder);
  if (!installer) return plan;

  const interpreter = findCommand(isNpx ? 'node' : 'python3', plan);
  const programs = [manager, interpreter ?? []].flat().flatMap((file) => findProgramPaths(file, launch));
  const certificates = pick(plan.env, CERTIFICATE_VARIABLES);
  const granted = [...plan.read, ...plan.write, ...plan.files];
  const named = [...installer.paths, ...Object.values(certificates)];

  const run = ({ env, read = [], ...command }: InstallCommand) =>
    runConfined(start, command.registries, {
      ...plan,
      ...command,
      env: { ...certificates, PATH: plan.env.PATH, TMPDIR: '/tmp', HOME: folder, ...env },
      cwd: command.registries ? folder : '/',
      read: [
        ...listSystemPaths(),
        ...programs,
        ...installer.read,
        ...read,
        ...granted.filter((path) => named.includes(path)),
      ],
      write: command.registries ? [folder] : [],
      files: [],
      hasNetwork: plan.hasNetwork && command.registries !== undefined,
    });

  await keepInstalled(folder, installer.request, () => installer.install(run), start);
  return {
    ...plan,
    command: await installer.findProgram(),
    args: installer.args,
    env: { ...plan.env, PATH: [installer.binFolder, plan.env.PATH ?? []].flat().join(delimiter) },
    read: [...plan.read, ...programs, ...installer.read, folder],
    write: [...plan.write, ...installer.write],
  };
}

/** Installs what is missing, and updates what is stale. One process does so at a time. */
async function keepInstalled(
  folder: string,
  request: readonly string[],
  install: () => Promise<unknown>,
  { clock, log, cancellation }: StrictStart,
): Promise<void> {
  // The stamp lies outside the folder, where neither the package nor the server can write.
  const stamp = join(`${folder}.stamp`, hash('sha256', JSON.stringify(request)));
  let lock = tryLockFile(`${folder}.lock`, 0);
  for (; !lock; lock = tryLockFile(`${folder}.lock`, 0)) {
    if (cancellation.cancelled) throw new Error('another process is installing its package');
    await sleep(clock, LOCK_POLL_MS);
  }
  const installedAt = findStats(stamp)?.mtimeMs;
  try {
    if (installedAt === undefined) {
      for (const path of [dirname(stamp), folder]) {
        await rm(path, { recursive: true, force: true });
        await mkdir(path);
      }
    } else if (Math.abs(clock.now() - installedAt) < FRESH_MS) return;
    await install();
    await writeFile(stamp, '');
  } catch (error) {
    if (installedAt === undefined) throw new Error(`its package could not be installed: ${messageOf(error)}`);
    log.warn(`keeps the installed version of its package, since an update failed: ${messageOf(error)}`);
  } finally {
    lock.release();
  }
}

/** Resolves to the command's output. What it writes to stderr goes to the server's log. */
async function runConfined(
  start: StrictStart,
  urls: InstallCommand['registries'],
  plan: SandboxPlan,
): Promise<string> {
  const { backend, clock, log, cancellation } = start;
  const registries = urls?.flatMap((text) => {
    const url = URL.parse(text);
    const destination = url && findDestination(url);
    return destination ? [{ ...destination, isWildcard: false }] : [];
  });
  const spawn =
    registries && !plan.hasNetwork ? await prepareProxy(plan, start, registries) : () => backend.spawn(plan);
  const { child, signal } = spawn();
  const kill = (): void => void signal('SIGKILL');
  cancellation.onCancel(kill);
  child.stdin?.end();
  const stderr = readChildOutput(child.stderr as Readable, clock, {
    maxBytes: OUTPUT_BYTES,
    onLine: (line) => log.stderr(line),
    onOversized: () => log.noise('an overlong line to stderr'),
  });
  child.once('exit', stderr.release);
  const [stdout, [code]] = await Promise.all([
    readCapped(child.stdout as Readable, OUTPUT_BYTES),
    once(child, 'close'),
  ]).finally(() => cancellation.forget(kill));
  if (code !== 0)
    throw new Error(`${basename(plan.command)} ${code === null ? 'was ended' : `exited with code ${code}`}`);
  return stdout.bytes.toString();
}

function pick(env: SandboxPlan['env'], names: RegExp): SandboxPlan['env'] {
  return Object.fromEntries(Object.entries(env).filter(([name]) => names.test(name)));
}
