// This module keeps the gateway's own files from local servers: its config, its key and its database.
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Config, StdioServerConfig } from '../../../config/config.js';
import { describeExposures } from '../../../config/exposures.js';
import { listArgumentPaths } from '../../../config/named-paths.js';
import { homeDir, userConfigPath } from '../../../config/paths.js';
import { makeFolder } from '../../../platform/folders.js';
import { contains, findStats, followLinks } from '../../../platform/real-paths.js';
import { DATABASE_FILE, isGatewayEntry, KEY_FILE } from '../../../store/data-folder.js';
import { openServerFolder } from '../../../store/server-folders.js';
import type { FileRules, GatewayPlaces } from './file-rules.js';
import type { SandboxPlan } from './plan.js';

/** `gatehouse connect` has a data folder for its server's files, and no config. */
export type SandboxSetup = Pick<Config, 'dataDir'> & Partial<Pick<Config, 'path' | 'files' | 'commandLine'>>;

type Protection = Pick<SandboxPlan, 'name' | 'readOnly' | 'listHidden'>;

export class GatewayFiles {
  readonly #setup: SandboxSetup;
  readonly #places: GatewayPlaces;
  readonly #configFiles = new Set<string>();

  constructor(setup: SandboxSetup, places: GatewayPlaces) {
    this.#setup = setup;
    this.#places = places;
    this.hide(setup.files?.keys() ?? []);
    if (setup.path) this.hide(listEditorCopies(setup.path));
    this.hide([userConfigPath(places.env)]);
  }

  hide(files: Iterable<string>): void {
    for (const file of files) this.#configFiles.add(file);
  }

  protectInDefault(server: StdioServerConfig, files: FileRules): Protection & Pick<SandboxPlan, 'write'> {
    const { dataDir, dataRoot, env } = this.#places;
    // A data folder that is also the server's, the project's or the user's cannot be hidden as a whole.
    const real = followLinks(dataDir);
    const isShared =
      files.write.some((path) => followLinks(path) === real) ||
      [dirname(this.#setup.path ?? '/'), homeDir(env)].some((folder) => contains(real, followLinks(folder)));
    const others = followLinks(dataRoot) === real ? [] : [dataRoot];
    const listData = () => [...others, ...(isShared ? listGatewayFiles(dataDir) : [dataDir])];
    return {
      ...this.#protect(server, files, listData),
      write: isShared ? [...files.write, dataDir] : files.write,
    };
  }

  protectInStrict(server: StdioServerConfig, files: FileRules, denyRead: readonly string[]): Protection {
    const { dataDir, dataRoot } = this.#places;
    return this.#protect(server, files, () => [dataDir, dataRoot, ...denyRead]);
  }

  #protect(
    server: StdioServerConfig,
    { files, readOnly }: FileRules,
    listOthers: () => string[],
  ): Protection {
    const { dataDir, env } = this.#places;
    const { path: config, commandLine } = this.#setup;
    // A server that is told to load an env file, as by `--env-file`, has to read it.
    const loaded = listArgumentPaths(server, env).filter(
      (path) => this.#configFiles.has(path) && path !== config,
    );
    // The empty file that reserves the config's path stays readable, since git fails on one that is not.
    const isReadable = (file: string): boolean =>
      loaded.includes(file) || Boolean(commandLine && file === config && isEmpty(file));
    reserveFolder(this.#places.dataRoot);
    const userFolder = this.#reserveUserFolder();
    return {
      name: files.length > 0 ? basename(openServerFolder(dataDir, server.name)) : server.name,
      readOnly: [...readOnly, ...[...this.#configFiles].filter(isReadable)],
      listHidden: () => [
        ...userFolder,
        ...listOthers(),
        ...[...this.#configFiles].filter((file) => !isReadable(file)),
      ],
    };
  }

  /**
   * Returns the folder of the user's config, to be hidden, since a config that a server created there would be served
   * next. The servers of a config in that folder run in it, and so need it.
   */
  #reserveUserFolder(): string[] {
    const folder = dirname(userConfigPath(this.#places.env));
    if (contains(followLinks(folder), followLinks(dirname(this.#setup.path ?? '/')))) return [];
    reserveFolder(folder);
    return [folder];
  }

  /** Only a file that exists can be protected, and the next start would read a config that a server had created. */
  reserveConfigPath(server: StdioServerConfig): void {
    const { path, commandLine } = this.#setup;
    if (!path || !commandLine || existsSync(path)) return;
    if (describeExposures(server, [{ label: 'the config', path }], this.#places.env).length === 0) return;
    try {
      writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
      process.once('exit', () => isEmpty(path) && rmSync(path));
    } catch {
      // The server runs as the same user, so it cannot write there either.
    }
  }

  /** Without a sandbox, all that can be done is not to point a server at the gateway's files. */
  refuseExposure(server: StdioServerConfig, problem: string): void {
    const { path, commandLine, dataDir } = this.#setup;
    const { env } = this.#places;
    const guarded = path
      ? [
          ...(existsSync(path) ? [{ label: 'the config', path }] : []),
          { label: 'the key', path: join(dataDir, KEY_FILE) },
          { label: 'the database', path: join(dataDir, DATABASE_FILE) },
        ]
      : this.#findLocalGateways().map((path) => ({ label: "a gateway's files", path }));
    const [exposure] = describeExposures(server, guarded, env);
    if (exposure)
      throw new Error(
        `it ${exposure}, and no sandbox hides that: ${problem}. ` +
          `To run it without one, give it a narrower folder, or ${commandLine ? 'put it in the config and ' : ''}set "sandbox": false`,
      );
  }

  /** `gatehouse connect` has no files of its own to guard, but this machine may run a gateway too. */
  #findLocalGateways(): string[] {
    const { dataRoot } = this.#places;
    const folders = findStats(dataRoot) ? readdirSync(dataRoot) : [];
    const keys = ['.', ...folders].map((name) => join(dataRoot, name, KEY_FILE));
    return [...this.#configFiles, ...keys].filter(findStats);
  }
}

/** The records of children hold no secret, and each server's start adds one. */
function listGatewayFiles(dataDir: string): string[] {
  const names = findStats(dataDir) ? readdirSync(dataDir) : [];
  return names
    .filter((name) => isGatewayEntry(name) && !name.startsWith('child-'))
    .map((name) => join(dataDir, name));
}

function isEmpty(file: string): boolean {
  return findStats(file)?.size === 0;
}

function listEditorCopies(path: string): string[] {
  return [`${path}~`, `${path}.bak`, join(dirname(path), `.${basename(path)}.swp`)];
}

/** Only a folder that exists can be hidden from a server's first moment. */
function reserveFolder(folder: string): void {
  try {
    makeFolder(folder, 0o700);
  } catch {
    // The server runs as the same user, so it cannot create the folder either.
  }
}
