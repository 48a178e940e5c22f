// This module decides which files a server gets, from what its entry names.
import { mkdirSync, readdirSync } from 'node:fs';
import { dirname, extname, join, relative, resolve, sep } from 'node:path';
import type { SandboxConfig, StdioServerConfig } from '../../../config/config.js';
import { listArgumentPaths, listVariablePaths } from '../../../config/named-paths.js';
import { type Environment, homeDir } from '../../../config/paths.js';
import { listInstallationPaths } from '../../../platform/installation-paths.js';
import { contains, findStats, followLinks, isLink, traceLinks } from '../../../platform/real-paths.js';
import { isGatewayEntry } from '../../../store/data-folder.js';
import type { Launch, SandboxPlan } from './plan.js';
import { findCommand, findProgramPaths, isProgram, listSystemPaths } from './programs.js';

export type FileRules = Pick<SandboxPlan, 'read' | 'write' | 'files' | 'readOnly'>;

export interface GatewayPlaces {
  readonly dataDir: string;
  /** This holds the data folders of the user's other configs. */
  readonly dataRoot: string;
  readonly env: Environment;
}

const KERNEL_FILES = /^\/(proc|sys)(\/|$)|^\/dev(?!\/shm\/)(\/|$)/;
const CERTIFICATE_VARIABLES = /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE)$/;

/** The default sandbox has every file but the gateway's, so only what is named in the data folder needs a rule. */
export function chooseDefaultFiles(server: StdioServerConfig, places: GatewayPlaces): FileRules {
  const dataDir = followLinks(places.dataDir);
  const named = listNamedPaths(server, places).filter((path) =>
    [path, followLinks(path)].some((form) => contains(places.dataDir, form) || contains(dataDir, form)),
  );
  const isData = createInsideTest([dataDir]);
  const read = [resolve(server.cwd, server.command), ...named]
    .filter((path) => isData(dirname(path)) && isProgram(path))
    .flatMap((file) => findProgramPaths(file, { env: places.env, cwd: server.cwd }))
    .filter((path) => isData(dirname(path)) && !isGatewayData(path, places));
  const writable = named.filter((path) => !isProgram(path));
  return {
    read: read.filter((path) => !writable.includes(path)),
    ...sortWritable(writable, server, dataDir),
    readOnly: listInstallationPaths(),
  };
}

export function chooseStrictFiles(
  server: StdioServerConfig,
  rules: SandboxConfig,
  launch: Launch,
  places: GatewayPlaces,
): FileRules {
  const dataDir = followLinks(places.dataDir);
  const system = listSystemPaths();
  const home = followLinks(homeDir(places.env));
  const isGrantable = (path: string): boolean => {
    const real = followLinks(path);
    return !contains(real, home) && !KERNEL_FILES.test(real) && !findStats(real)?.isSocket();
  };
  const named = listNamedPaths(server, places).filter(isGrantable);
  // Hostile code must create no file beside the database, so it gets a folder of its own with what is there now.
  const isDataDir = (path: string): boolean => followLinks(path) === dataDir;
  const listed = [...named, ...rules.write].some(isDataDir) && findStats(dataDir) ? readdirSync(dataDir) : [];
  named.push(
    ...listed.map((name) => join(dataDir, name)).filter((path) => !isLink(path) && isGrantable(path)),
  );
  const readOnly = [...listInstallationPaths(), ...rules.denyWrite];
  const certificates = Object.entries(launch.env).flatMap(([name, path]) =>
    path?.startsWith('/') && CERTIFICATE_VARIABLES.test(name) ? [path] : [],
  );
  const isUnchangeable = createInsideTest(['/etc', ...system, ...certificates, ...rules.read]);
  const isReadOnly = createInsideTest(readOnly);
  const writable = [
    ...named.filter((path) => !isProgram(path) && !isUnchangeable(path)),
    ...rules.write,
  ].filter((path) => !isReadOnly(path));

  // The server could have put a link where it may write, to be given that link's target at its next start.
  const writableFolders = writable.map(followLinks);
  const isDenied = createInsideTest(rules.denyRead);
  const isAllowed = (path: string): boolean =>
    !isDenied(path) &&
    !isGatewayData(path, places) &&
    traceLinks(path).links.every((link) => !writableFolders.some((folder) => contains(folder, link.path)));
  const programs = [findCommand(launch.command, launch) ?? [], named.filter(isProgram)]
    .flat()
    .filter(isAllowed)
    .flatMap((file) => findProgramPaths(file, launch));
  const readable = [...programs, ...certificates, ...named, ...rules.read, ...rules.write].filter(
    (path) => !writable.includes(path) && !isDataDir(path),
  );
  const { write, files } = sortWritable(writable.filter(isAllowed), server, dataDir);
  return {
    read: [...system.filter((path) => !isDenied(path)), ...readable.filter(isAllowed)],
    write: write.filter((path) => !isDataDir(path)),
    files: [...files, ...write.filter(isDataDir)],
    readOnly,
  };
}

function listNamedPaths(server: StdioServerConfig, places: GatewayPlaces): string[] {
  const paths = [...listArgumentPaths(server, places.env), ...listVariablePaths(server, places.env)];
  // A value such as `/srv:/data` is a path as a whole only if there is such a file.
  const isPath = (path: string): boolean => !/[=,:]/.test(path) || findStats(dirname(path)) !== undefined;
  const isSecret = (path: string): boolean =>
    server.secrets.includes(path) && !contains(places.dataDir, path);
  return [...new Set([...paths, ...listEmbeddedDataPaths(server, places.dataDir)])].filter(
    (path) => !isSecret(path) && isPath(path) && !isGatewayData(path, places),
  );
}

/** Finds the paths in the data folder that are part of a shell command, of JSON or of a URL. */
function listEmbeddedDataPaths({ args, env }: StdioServerConfig, dataDir: string): string[] {
  return [...args, ...Object.values(env)].flatMap((value) => {
    const [before = '', ...tails] = value.split(dataDir);
    if (!/[\s"']|:\/*$/.test(before)) return [];
    return tails
      .map((tail) => resolve(dataDir + tail.split(/[\s"',;:?&|)]/)[0]))
      .filter((path) => contains(dataDir, path));
  });
}

/** Checks for the gateway's own part of its data folder, and for any part of another config's. */
function isGatewayData(path: string, { dataDir, dataRoot }: GatewayPlaces): boolean {
  const [real, folder] = [followLinks(path), followLinks(dataDir)];
  if (!contains(folder, real)) return contains(followLinks(dataRoot), real);
  return isGatewayEntry(relative(folder, real).split(sep)[0] ?? '');
}

/** Tells folders from files. A path that is missing is taken for a file if it has an extension. */
function sortWritable(paths: readonly string[], { cwd }: StdioServerConfig, dataDir: string) {
  const write: string[] = [];
  const files: string[] = [];
  for (const path of paths) {
    const real = followLinks(path);
    const isData = contains(dataDir, real);
    if (!findStats(real)) {
      // Elsewhere, a word such as `/api/v1` may be no path at all.
      const isPlausible = dirname(real) !== '/' && findStats(dirname(real)) && !/[=,:]/.test(real);
      if (path === cwd || !(isData || isPlausible)) continue;
      mkdirSync(extname(real) ? dirname(real) : real, { recursive: true });
    }
    const stats = findStats(real);
    (!stats || stats.isFile() ? files : write).push(path);
  }
  return { write, files };
}

function createInsideTest(folders: readonly string[]): (path: string) => boolean {
  const real = folders.map(followLinks);
  return (path) => {
    const target = followLinks(path);
    return real.some((folder) => contains(folder, target));
  };
}
