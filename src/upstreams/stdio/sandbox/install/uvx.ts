// Installs the package of a `uvx` command line as a uv tool.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import type { Launch } from '../plan.js';
import { dropCredentials, type Installer, splitOptions } from './installer.js';

interface UvSettings {
  readonly index?: readonly {
    readonly url: string;
    readonly default?: boolean;
    readonly explicit?: boolean;
  }[];
  readonly 'index-url'?: string;
  readonly 'extra-index-url'?: readonly string[];
  readonly 'exclude-newer'?: unknown;
}

const VALUED =
  /^(-[wcbifPCp]|--(from|with(-.+)?|(build-)?constraints|overrides|python(-.+)?|(default-)?index|(extra-)?index-url|index-strategy|find-links|resolution|prerelease|exclude-newer|config-setting|cache-dir|color|allow-insecure-host|.+-package))$/;
const INDEX = /^(-[if]|--((default-)?index|(extra-)?index-url|find-links))$/;
const NOT_FOR_INSTALL = /^(-q|--(from|quiet|isolated|offline|cache-dir))$/;
const PYPI = 'https://pypi.org/simple';
const PYPI_FILES = 'https://files.pythonhosted.org';

/** `launch.env` has the user's settings. */
export function createUvxInstaller(launch: Launch, uv: string, folder: string): Installer | undefined {
  const { command, args, paths, valuesOf, allBut } = splitOptions(launch, VALUED);
  if (!command) return undefined;
  const { env } = launch;
  const request = [...allBut(NOT_FOR_INSTALL), '--', dropCredentials(valuesOf(/^--from$/)[0] ?? command)];
  const home = env.HOME ?? homedir();
  const pythons =
    env.UV_PYTHON_INSTALL_DIR ?? join(env.XDG_DATA_HOME ?? join(home, '.local/share'), 'uv/python');
  return {
    request,
    args,
    paths,
    read: [pythons],
    write: [],
    binFolder: join(folder, 'bin'),
    install(run) {
      const settings = readSettings(
        env.UV_CONFIG_FILE ?? join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'uv/uv.toml'),
      );
      const indexes = settings.index?.filter(({ explicit }) => !explicit) ?? [];
      const main =
        env.UV_DEFAULT_INDEX ??
        env.UV_INDEX_URL ??
        indexes.find((index) => index.default)?.url ??
        settings['index-url'] ??
        PYPI;
      const others = [
        ...`${env.UV_INDEX ?? ''} ${env.UV_EXTRA_INDEX_URL ?? ''}`.split(' ').filter(Boolean),
        ...indexes.filter((index) => !index.default).map(({ url }) => url),
        ...(settings['extra-index-url'] ?? []),
      ];
      // An index may be written as NAME=URL.
      const registries = [main, ...others, ...valuesOf(INDEX)].map((index) => index.replace(/^[\w.-]+=/, ''));
      return run({
        command: uv,
        args: [
          'tool',
          'install',
          '--upgrade',
          '--compile-bytecode',
          '--no-config',
          '--no-python-downloads',
          ...request,
        ],
        env: {
          UV_TOOL_DIR: join(folder, 'tools'),
          UV_TOOL_BIN_DIR: join(folder, 'bin'),
          UV_PYTHON_INSTALL_DIR: pythons,
          UV_PYTHON: env.UV_PYTHON,
          UV_EXCLUDE_NEWER: env.UV_EXCLUDE_NEWER ?? settings['exclude-newer']?.toString(),
          UV_INDEX_URL: dropCredentials(main),
          UV_INDEX: dropCredentials(others.join(' ')) || undefined,
        },
        registries: registries.includes(PYPI) ? [...registries, PYPI_FILES] : registries,
      });
    },
    // The command may carry extras and a version, as in `tool[cli]@1.2`.
    findProgram: async () => command.replace(/[[@=<>~!].*/, ''),
  };
}

function readSettings(userFile: string): UvSettings {
  const files = ['/etc/uv/uv.toml', userFile].filter(existsSync);
  return Object.assign({}, ...files.map((file) => parse(readFileSync(file, 'utf8'))));
}
