// The loader builds a Config from the flags, the environment and the config file.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { findLikelySpelling } from '../platform/near-miss.js';
import { OperatorError } from '../platform/operator-error.js';
import { isOpencodeFile } from './clients/entry-formats.js';
import type { Config } from './config.js';
import { ConfigFault, describeAt, describePath, explainConfigFault, type Warn } from './faults.js';
import { readConfigFile, salvageKey } from './file/config-file.js';
import { fingerprintFile } from './file/watcher.js';
import { type Environment, expandHome, isClientFile, projectDir, userConfigPath } from './paths.js';
import { readProfiles } from './profiles.js';
import { type KnownKeys, keysMarked, knownKeysOf } from './schema/keys.js';
import { COMMON } from './schema/server.js';
import { TOP_LEVEL } from './schema/top-level.js';
import type { FindSecret, SecretValue } from './secret-references.js';
import type { NamedSecret } from './secrets.js';
import { readServers } from './servers/list.js';
import { isVSCodeSandbox } from './servers/sandbox.js';
import { SERVER_LISTS, SERVER_SECTIONS } from './servers/sources.js';
import { buildCommandLineServer } from './servers/stdio.js';
import { readEntryTargets } from './servers/targets.js';
import { readWebhooks } from './servers/webhooks.js';
import {
  readAudit,
  readDataDir,
  readLimits,
  readNotify,
  readSecretCommands,
  readSettings,
} from './settings.js';
import { readSSO } from './sso.js';
import { isTable, type KeyPath, type Table } from './table.js';
import { refuseMisplacedRestriction, reportNearMisses } from './unknown-keys.js';
import { expandVariables } from './variables.js';

/** The flags are given as they were typed. */
export interface ConfigFlags {
  readonly config?: string | undefined;
  readonly dataDir?: string | undefined;
  readonly host?: string | undefined;
  readonly port?: string | undefined;
  readonly metricsHost?: string | undefined;
  readonly metricsPort?: string | undefined;
  readonly publicUrl?: string | undefined;
  readonly logFormat?: string | undefined;
}

export interface LoadConfigOptions {
  readonly flags: ConfigFlags;
  readonly env: Environment;
  readonly cwd: string;
  readonly commandLine?: readonly string[] | undefined;
  /** A command that creates the file sets this. */
  readonly mayBeMissing?: boolean;
}

interface Reading {
  readonly isReload: boolean;
  /** This takes the place of the file's content, and `files` has the fingerprints from when that was read. */
  readonly root?: Table;
  readonly files?: Config['files'];
  readonly findSecret?: FindSecret;
}

const MIN_SECRET_LENGTH = 32;

/** Codex's file may be anywhere and have any name. */
const CODEX_KEYS = ['approval_policy', 'notice', 'profile'];

const ENTRY_KEYS = keysMarked(COMMON, 'restricts');

const { restricting, others } = knownKeysOf(TOP_LEVEL);

export const TOP_LEVEL_KEYS: KnownKeys = { restricting, others: [...SERVER_SECTIONS, ...others] };

/** Reads flags, environment and file, and writes nothing. Throws an OperatorError for a fault outside a server's entry. */
export function loadConfig(options: LoadConfigOptions): Config {
  requireStrongSecret(options.env);
  return readConfig(options, { isReload: false });
}

/**
 * Lets a command reach a running gateway although the file no longer loads. With a `fault`, nothing but
 * `dataDir` is taken from the file. It throws that fault if there is no store to reach.
 */
export function loadStoreConfig(options: LoadConfigOptions): { config: Config; fault?: OperatorError } {
  try {
    return { config: loadConfig(options) };
  } catch (fault) {
    if (!(fault instanceof OperatorError)) throw fault;
    const { flags, env } = options;
    const root = salvageKey(locateConfig(options).configPath, 'dataDir');
    // The default folder may hold an earlier store, in which a revocation would only seem to work.
    if (!root && !(flags.dataDir || env.GATEHOUSE_DATA_DIR || env.GATEHOUSE_DATABASE_URL))
      throw new OperatorError(
        `${fault.message}\nUntil that is mended, name the data folder with --data-dir.`,
        2,
      );
    const config = readConfig(options, { isReload: false, root: root ?? new Map() });
    if (!config.databaseUrl && !existsSync(config.dataDir)) throw fault;
    // With targets, every server would be recorded as removed.
    return { config: { ...config, targets: undefined }, fault };
  }
}

/** Takes the file that is named, else this folder's, else the user's. A new config is the user's too. */
export function locateConfig({ flags, env, cwd, mayBeMissing }: LoadConfigOptions): {
  configPath: string;
  isNamed: boolean;
} {
  const named = flags.config ?? (env.GATEHOUSE_CONFIG || undefined);
  if (named !== undefined) return { configPath: resolve(cwd, expandHome(named, env)), isNamed: true };
  const [local, user] = [resolve(cwd, 'gatehouse.json'), userConfigPath(env)];
  return { configPath: [local, user].find(existsSync) ?? (mayBeMissing ? user : local), isNamed: false };
}

/** Returns the data folder that a config with this content would have, whatever else in it cannot be resolved here. */
export function locateDataDir(options: LoadConfigOptions, root: Table = new Map()): string {
  const { configPath } = locateConfig(options);
  try {
    return readDataDir({ ...options, root, configPath });
  } catch (error) {
    throw explainConfigFault(error, configPath);
  }
}

function readConfig(
  options: LoadConfigOptions,
  { isReload, root: given, files: known, findSecret: lookUpSecret }: Reading,
): Config {
  const { flags, env, cwd } = options;
  const commandLine = options.commandLine?.length ? options.commandLine : undefined;
  const { configPath, isNamed } = locateConfig(options);
  // A config that appears in another place later must not take this one's place.
  const pinned = { ...options, flags: { ...flags, config: configPath } };
  const files = new Map(known);
  const onReadFile = (path: string) => files.set(path, fingerprintFile(path));
  if (!known) onReadFile(configPath);
  // A file that is gone or blank in mid-save must not pass for a config with no servers.
  const required = isReload || (isNamed && !commandLine && !options.mayBeMissing);
  const file = given ?? readConfigFile(configPath, { required, refuseBlank: isReload });
  const root: Table = file ?? new Map();
  const warnings: string[] = [];
  const warn: Warn = (path, problem) => warnings.push(`${configPath}: ${describeAt(path, problem)}`);

  try {
    checkTopLevelKeys(root, configPath, warn);
    const sources = { flags, env, cwd, root, configPath };
    const secretValues: string[] = [];
    const onSecret = ({ value }: NamedSecret) => secretValues.push(value);
    const basics = { env, projectDir: projectDir(configPath), onReadFile, onSecret };
    const secretCommands = readSecretCommands(root);
    const secretUses = new Map<string, string[]>();
    function findSecret(name: string, path: KeyPath): SecretValue {
      secretUses.set(name, [...(secretUses.get(name) ?? []), describePath(path)]);
      if (!lookUpSecret) return { kind: 'unread' };
      const expand = (word: string) =>
        expandHome(expandVariables(word, ['secrets', name, 'command'], basics), env);
      return lookUpSecret(name, secretCommands.get(name)?.map(expand));
    }
    const missing: string[] = [];
    const onMissing = ({ message }: Error) => missing.push(`${configPath}: ${message}`);
    const topVariables = { ...basics, findSecret, onMissing };
    const settings = readSettings(sources, topVariables);
    const limits = readLimits(root, warn);
    const variables = { env, dataDir: settings.dataDir, onReadFile, onSecret, findSecret };
    const servers = commandLine
      ? [buildCommandLineServer(commandLine, cwd)]
      : file && readServers(file, { configPath, cwd, variables, warn });
    const { sso, fault } = readSSO(root, { publicUrl: settings.publicUrl, variables: topVariables }, warn);
    const ssoFault = fault && `${configPath}: ${fault}`;
    if (ssoFault) warnings.push(ssoFault);
    const builtIn = readWebhooks(root, servers ?? [], warn);
    if (commandLine && builtIn.length > 0)
      warn(['webhooks'], 'the inbox is off, because "-- COMMAND" serves that command alone');
    const profiles = readProfiles(commandLine ? new Map() : root, configPath, { ...variables, ...basics });
    warnings.push(...profiles.profileFaults);
    const notify = readNotify(root, topVariables);
    return {
      path: configPath,
      exists: file !== undefined,
      ...settings,
      databaseUrl: env.GATEHOUSE_DATABASE_URL || undefined,
      audit: readAudit(root, warn),
      notify,
      sso,
      ssoFault,
      serveFault: missing[0],
      secretCommands,
      secretUses,
      secretValues,
      limits,
      servers: [...(servers ?? []), ...(commandLine ? [] : builtIn)],
      ...profiles,
      targets: file && !commandLine ? readEntryTargets(file, configPath, cwd) : undefined,
      commandLine,
      warnings,
      files,
      reload: () => readConfig(pinned, { isReload: true }),
      withSecrets: (find) => readConfig(pinned, { isReload, root, files, findSecret: find }),
    };
  } catch (error) {
    throw explainConfigFault(error, configPath);
  }
}

function requireStrongSecret({ GATEHOUSE_SECRET: secret }: Environment): void {
  if (!secret || secret.length >= MIN_SECRET_LENGTH) return;
  throw new OperatorError(
    `GATEHOUSE_SECRET must have ${MIN_SECRET_LENGTH} characters or more; make one with "openssl rand -hex 32", or unset it`,
    2,
  );
}

function checkTopLevelKeys(root: Table, configPath: string, warn: Warn): void {
  // The top level of a client's own file is full of its settings, which may resemble ours or restrict the client itself.
  const isOurs = !isClientFile(configPath) && !isOpencodeFile(configPath, root);
  const checked = new Map([...root].filter(([key]) => !CODEX_KEYS.includes(key)));
  reportNearMisses(checked, TOP_LEVEL_KEYS, [], isOurs ? warn : () => {});
  const known = [...TOP_LEVEL_KEYS.restricting, ...TOP_LEVEL_KEYS.others, ...SERVER_LISTS];
  for (const [key, value] of checked) {
    if (ENTRY_KEYS.includes(key) || (isOurs && !known.includes(key) && findLikelySpelling(key, ENTRY_KEYS)))
      throw new ConfigFault([key], "restricts nothing here; move it into a server's entry");
    if (!isOurs || known.includes(key) || (key === 'sandbox' && isVSCodeSandbox(value))) continue;
    refuseMisplacedRestriction(key, value, []);
    for (const [inner, item] of isTable(value) ? value : [])
      if (!SERVER_LISTS.includes(`${key}.${inner}`)) refuseMisplacedRestriction(inner, item, [key]);
  }
}
