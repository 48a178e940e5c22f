// This module finds what a program needs to read in order to run: the system, its interpreter and its package.
import { closeSync, existsSync, openSync, readdirSync, readSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import which from 'which';
import { homeDir } from '../../../config/paths.js';
import { contains, findStats, listAncestors, traceLinks } from '../../../platform/real-paths.js';
import type { Launch } from './plan.js';

type Place = Pick<Launch, 'env' | 'cwd'>;

const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store', '/opt/google'],
  ...['/sys/devices/system/cpu', '/var/cache/fontconfig'],
  ...['/etc/ssl/certs', '/etc/ssl/cert.pem', '/etc/ssl/openssl.cnf'],
  ...['/etc/pki/tls/certs', '/etc/pki/tls/cert.pem', '/etc/pki/ca-trust'],
];

/** The rest of /etc holds passwords and keys, which a gateway that runs as root could read. */
const SYSTEM_SETTINGS =
  /^(ld[.-].*|alternatives|ca-certificates|crypto-policies|(resolv|nsswitch|host|gai)\.conf|hosts|services|protocols|passwd|group|localtime|timezone|os-release|mime\.types|fonts|chromium.*|java.*|python.*)$/;

/** These are the parts of an installation such as a virtual environment. Its `share` may hold the user's data. */
const PREFIX_PARTS = ['bin', 'lib', 'lib64', 'libexec', 'ssl', 'pyvenv.cfg'];
const SCRIPT = /\.([cm]?[jt]s|py|sh|rb|php|pl|jar)$/;
const STICKY = 0o1000;
const MAX_INTERPRETERS = 4;

export function listSystemPaths(): string[] {
  const settings = readdirSync('/etc').filter((name) => SYSTEM_SETTINGS.test(name));
  return [...SYSTEM, ...settings.map((name) => join('/etc', name))];
}

export function findCommand(command: string, { env, cwd }: Place): string | undefined {
  const path = command === basename(command) ? command : resolve(cwd, command);
  return which.sync(path, { nothrow: true, path: env.PATH ?? '/usr/bin:/bin' }) ?? undefined;
}

export function isProgram(path: string): boolean {
  const stats = findStats(path);
  return Boolean(stats?.isFile() && (SCRIPT.test(path) || (stats.mode & 0o111 && !extname(path))));
}

/** Lists a program's file, its installation or package, and those of its interpreter. Some may not exist. */
export function findProgramPaths(file: string, place: Place, depth = 0): string[] {
  const { real, links } = traceLinks(file);
  const interpreter = depth < MAX_INTERPRETERS ? readInterpreter(real, place) : undefined;
  // A folder that holds the user's home is nobody's package, and neither is one that everybody shares, such as /tmp.
  const isNarrow = (path: string): boolean =>
    !contains(path, homeDir(place.env)) && !((findStats(path)?.mode ?? 0) & STICKY);
  return [
    file,
    ...[...links.map(({ path }) => path), real].flatMap(findInstallation),
    ...(SCRIPT.test(real) || interpreter ? findPackage(real, isNarrow) : []),
    ...(interpreter ? findProgramPaths(interpreter, place, depth + 1) : []),
  ].filter(isNarrow);
}

function findInstallation(file: string): string[] {
  const prefix = dirname(dirname(file));
  // A version manager such as pyenv chooses the real program when it runs.
  if (basename(dirname(file)) === 'shims') return [prefix];
  const isInstalled = basename(dirname(file)) === 'bin' && existsSync(join(prefix, 'lib'));
  return isInstalled ? PREFIX_PARTS.map((part) => join(prefix, part)) : [];
}

function findPackage(script: string, isNarrow: (folder: string) => boolean): string[] {
  const folders = listAncestors(script);
  const libraries = folders.map((folder) => join(folder, 'node_modules'));
  const root = folders
    .filter(isNarrow)
    .find((folder) => ['package.json', 'pyproject.toml'].some((name) => existsSync(join(folder, name))));
  if (root) return [root, ...libraries];
  // A lone script may lie among private files, so it gets only the modules beside it.
  const siblings = extname(script) ? readdirSync(dirname(script)) : [];
  const modules = siblings.filter((name) => extname(name) === extname(script));
  return [...modules.map((name) => join(dirname(script), name)), ...libraries];
}

function readInterpreter(file: string, place: Place): string | undefined {
  const start = Buffer.alloc(256);
  try {
    const descriptor = openSync(file, 'r');
    readSync(descriptor, start);
    closeSync(descriptor);
  } catch {
    // A binary can run without being readable.
    return undefined;
  }
  const command = /^#!\s*(?:\S*\/env\s+(?:-\S+\s+)*)?([^\s\0]+)/.exec(start.toString())?.[1];
  return command && findCommand(command, place);
}
