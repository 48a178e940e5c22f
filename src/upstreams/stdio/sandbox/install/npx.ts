// Installs the package of an `npx` command line with npm, and finds the program that npx would run.
import { constants, existsSync } from 'node:fs';
import { cp, readFile, rename, rm } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import { contains, followLinks, listAncestors } from '../../../../platform/real-paths.js';
import type { Launch, SandboxPlan } from '../plan.js';
import { dropCredentials, type InstallCommand, type Installer, splitOptions } from './installer.js';

interface Lockfile {
  readonly packages: Record<
    string,
    { readonly dependencies?: object; readonly bin?: Record<string, string> } | undefined
  >;
}

const VALUED = /^(-p|-c|--(package|call|registry|loglevel|cache|prefix|userconfig|before|tag|node-options))$/;
const PACKAGE = /^(-p|--package)$/;
const NO_INSTALL = /^(-c|--(call|no|no-install))$/;
const NOT_FOR_INSTALL = /^(-[pyq]|--(package|yes|quiet|silent|offline|cache|prefix|.*_auth.*|.*_password))$/;

/** These of the user's settings apply to an install. The others may hold credentials, or name files. */
const SETTINGS =
  /^((@.+:)?registry|cafile|strict-ssl|ignore-scripts|before|min-release-age|legacy-peer-deps)$/;

/**
 * npx prefers what is installed in the project or globally. The registry's package of that name could be a stranger's,
 * so npx then runs as it is, with the project's libraries.
 */
export function planLocalRun(plan: SandboxPlan, cwd: string, npx: string): SandboxPlan | undefined {
  const { command, valuesOf } = splitOptions(plan, VALUED);
  if (!command || isAbsolute(command) || valuesOf(PACKAGE).length > 0) return undefined;
  const libraries = [cwd, ...listAncestors(cwd)]
    .map((folder) => join(folder, 'node_modules'))
    .find((folder) => ['.bin', ''].some((part) => existsSync(join(folder, part, command))));
  if (!libraries && !existsSync(join(dirname(npx), command))) return undefined;
  // A server that can write the project has these already, and could have made them a link to anywhere.
  const isShown =
    !libraries || plan.write.some((folder) => contains(followLinks(folder), followLinks(dirname(libraries))));
  return {
    ...plan,
    cwd: libraries ? cwd : plan.cwd,
    env: { ...plan.env, npm_config_offline: 'true' },
    read: isShown ? plan.read : [...plan.read, libraries],
  };
}

/** Returns undefined if npx would install nothing. `launch.env` has the user's settings. */
export function createNpxInstaller(launch: Launch, npm: string, folder: string): Installer | undefined {
  const { command, args, paths, valuesOf, allBut } = splitOptions(launch, VALUED);
  const packages = valuesOf(PACKAGE);
  if (!command || valuesOf(NO_INSTALL).length > 0) return undefined;
  const specs = (packages.length > 0 ? packages : [command]).map(dropCredentials);
  const options = allBut(NOT_FOR_INSTALL);
  // Some packages, such as the official memory server, keep their data beside their code. So a server runs a copy.
  const copy = `${folder}.copy`;
  return {
    request: [...options, ...specs],
    args,
    paths,
    read: [],
    write: [copy],
    binFolder: join(copy, 'node_modules/.bin'),
    async install(run) {
      const before = await readLockfile(folder).catch(() => undefined);
      const settings = pickSettings(await run(listSettings(npm, options, launch)));
      await run({
        command: npm,
        args: [
          'install',
          `--prefix=${folder}`,
          // With the usual range, an update would stop at the next major version.
          '--save-prefix=>=',
          ...['--no-audit', '--no-fund', '--no-update-notifier', '--loglevel=error', '--fetch-retries=0'],
          ...settings.map(([name, value]) => `--${name}=${value}`),
          ...options,
          '--',
          ...specs,
        ],
        env: {},
        registries: settings.flatMap(([name, value]) => (name.endsWith('registry') ? [value] : [])),
        read: settings.flatMap(([name, value]) => (name === 'cafile' ? [value] : [])),
      });
      if (before !== (await readLockfile(folder)) || !existsSync(copy)) await copyLibraries(folder, copy);
    },
    findProgram: async () => (packages.length > 0 ? command : findDefaultProgram(folder)),
  };
}

/** Only this command sees the user's `.npmrc`, and it runs no package's code. */
function listSettings(npm: string, options: readonly string[], { env }: Launch): InstallCommand {
  const named = Object.entries(env).flatMap(([name, path = '']) =>
    /^npm_config_(user|global)config$/i.test(name) ? [path] : [],
  );
  return {
    command: npm,
    args: ['config', 'list', '--json', '--no-update-notifier', '--logs-max=0', ...options],
    env,
    read: [...named, join(env.HOME ?? '/', '.npmrc'), join(npm, '../../etc/npmrc'), '/etc/npmrc'],
  };
}

function pickSettings(json: string): [string, string][] {
  return Object.entries(JSON.parse(json))
    .filter(([name, value]) => SETTINGS.test(name) && value !== null)
    .map(([name, value]) => [name, dropCredentials(String(value))]);
}

/** npx runs a package's only program, or else the one with the package's name. */
async function findDefaultProgram(folder: string): Promise<string> {
  const { packages }: Lockfile = JSON.parse(await readLockfile(folder));
  const [name = ''] = Object.keys(packages['']?.dependencies ?? {});
  const programs = packages[`node_modules/${name}`]?.bin ?? {};
  const isSingle = new Set(Object.values(programs)).size === 1;
  const program = Object.keys(programs).find((found) => isSingle || found === name.split('/').at(-1));
  if (program) return program;
  throw new Error('its package has no program, or several. Name one, as in "npx -y -p PACKAGE PROGRAM"');
}

/** An install script could have put a link or a pipe in the file's place. */
function readLockfile(folder: string): Promise<string> {
  const flag = constants.O_NOFOLLOW | constants.O_NONBLOCK;
  return readFile(join(folder, 'package-lock.json'), { encoding: 'utf8', flag });
}

/** The copy appears whole or not at all, and links are copied without being followed. */
async function copyLibraries(folder: string, copy: string): Promise<void> {
  const draft = `${copy}.partial`;
  for (const path of [copy, draft]) await rm(path, { recursive: true, force: true });
  await cp(join(folder, 'node_modules'), join(draft, 'node_modules'), {
    recursive: true,
    verbatimSymlinks: true,
  });
  await rename(draft, copy);
}
