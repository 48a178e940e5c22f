// This module reads the gateway's own settings from the flags, the environment and the top level of the file.
import { resolve } from 'node:path';
import { z } from 'zod';
import { OperatorError } from '../platform/operator-error.js';
import type { Config, Settings } from './config.js';
import { ConfigFault, MissingValue, type Warn } from './faults.js';
import { defaultDataDir, type Environment, expandHome, projectDir } from './paths.js';
import { knownKeysOf, mapSection, readSection, readValue } from './schema/keys.js';
import { LIMITS, type Limits } from './schema/limits.js';
import { AUDIT, FILE_ONLY, SETTINGS } from './schema/top-level.js';
import { parseHTTPURL, table, validate } from './schema/values.js';
import type { SecretValue } from './secret-references.js';
import type { KeyPath, Table } from './table.js';
import { readTLS } from './tls.js';
import { refuseUnknownRestrictions, reportNearMisses } from './unknown-keys.js';
import { expandDeep, expandVariables, toConstantCase, type Variables } from './variables.js';

interface SettingSources {
  readonly flags: Partial<Readonly<Record<keyof Settings, string | undefined>>>;
  readonly env: Environment;
  readonly cwd: string;
  readonly root: Table;
  readonly configPath: string;
}

/** Only `serve` needs these values, so one that is missing is reported, and its key counts as unset. */
interface ServeVariables extends Variables {
  findSecret(name: string, path: KeyPath): SecretValue;
  onMissing(fault: MissingValue): void;
}

/** Takes each setting from its flag, else from its variable, else from the file. */
export function readSettings(sources: SettingSources, variables: ServeVariables): Settings {
  const given = mapSection(
    SETTINGS,
    (key, schema) =>
      readOverride(key, schema, sources) ??
      readFromFile(key, schema, expandSetting(key, sources.root, variables)),
  );
  const tls = unlessMissing(variables, () => readTLS(sources.root, given.publicUrl, variables));
  // Unless the gateway speaks TLS itself, every request to such a URL has passed a proxy on this machine.
  const hasLocalProxy =
    !tls && given.publicUrl?.startsWith('https:') && /^(localhost|::1|127(\.\d+){3})$/i.test(given.host);
  return {
    ...given,
    tls,
    dataDir: readDataDir(sources),
    trustedProxies: given.trustedProxies ?? (hasLocalProxy ? ['127.0.0.0/8', '::1'] : []),
  };
}

/** A relative path starts from the current folder in a flag or a variable, and from the project folder in the file. */
export function readDataDir(sources: SettingSources): string {
  const { env, cwd, configPath } = sources;
  const override = readOverride('dataDir', SETTINGS.dataDir, sources);
  const variables = { env, projectDir: projectDir(configPath) };
  const written =
    override ??
    readFromFile(
      'dataDir',
      SETTINGS.dataDir,
      expandDeep(sources.root.get('dataDir'), ['dataDir'], variables),
    );
  if (written === undefined) return defaultDataDir(configPath, env);
  return resolve(override === undefined ? projectDir(configPath) : cwd, expandHome(written, env));
}

export function readLimits(root: Table, warn: Warn): Limits {
  const section = validate(table, root.get('limits') ?? new Map(), ['limits']);
  const known = Object.keys(LIMITS);
  reportNearMisses(section, { restricting: known, others: [] }, ['limits'], warn);
  const unknown = [...section.keys()].find((key) => !known.includes(key) && key !== '//');
  if (unknown !== undefined)
    throw new ConfigFault(
      ['limits', unknown],
      `there is no such limit; remove it, or use ${known.join(', ')}`,
    );
  return readSection(LIMITS, section, ['limits']);
}

export function readSecretCommands(root: Table): Config['secretCommands'] {
  const section = validate(FILE_ONLY.secrets, root.get('secrets') ?? new Map(), ['secrets']);
  return new Map([...section].map(([name, { command = [] }]) => [name, command]));
}

export function readAudit(root: Table, warn: Warn): Config['audit'] {
  const section = validate(table, root.get('audit') ?? new Map(), ['audit']);
  reportNearMisses(section, knownKeysOf(AUDIT), ['audit'], warn);
  refuseUnknownRestrictions(section, Object.keys(AUDIT), ['audit']);
  return readSection(AUDIT, section, ['audit']);
}

export function readNotify(root: Table, variables: ServeVariables): string | undefined {
  const value = root.get('notify') ?? '';
  // Codex has a `notify` of its own, which is a command line.
  if (Array.isArray(value) && value.every((word) => typeof word === 'string' && !/^https?:/i.test(word)))
    return undefined;
  const path = ['notify'];
  const template = validate(FILE_ONLY.notify, value, path);
  const written = unlessMissing(variables, () => expandVariables(template, path, variables).trim()) ?? '';
  return written === '' ? undefined : parseHTTPURL(written, path).href;
}

function readOverride<T>(key: keyof Settings, schema: z.ZodType<T>, sources: SettingSources): T | undefined {
  const name = toConstantCase(key);
  const flag = sources.flags[key];
  const value = flag ?? (sources.env[`GATEHOUSE_${name}`] || undefined);
  if (value === undefined) return undefined;
  const isList = (schema instanceof z.ZodDefault ? schema.unwrap() : schema) instanceof z.ZodArray;
  const result = schema.safeParse(isList ? value.split(',').filter((item) => item.trim() !== '') : value);
  if (result.success) return result.data;
  const source = flag === undefined ? `GATEHOUSE_${name}` : `--${name.toLowerCase().replaceAll('_', '-')}`;
  throw new OperatorError(`${source} ${result.error.issues[0]?.message}`, 2);
}

function readFromFile<T>(key: keyof Settings, schema: z.ZodType<T>, value: unknown): T | undefined {
  // An empty value is unset, so that `${PUBLIC_URL:-}` can make a setting optional.
  return readValue(schema, value === '' ? undefined : value, [key]);
}

/** No stand-in would be valid for every setting, so one whose secret is unread counts as unset. */
function expandSetting(key: keyof Settings, root: Table, variables: ServeVariables): unknown {
  let isUnread = false;
  function findSecret(name: string, path: KeyPath): SecretValue {
    const secret = variables.findSecret(name, path);
    isUnread ||= secret.kind === 'unread';
    return secret;
  }
  const value = unlessMissing(variables, () =>
    expandDeep(root.get(key), [key], { ...variables, findSecret }),
  );
  return isUnread ? undefined : value;
}

function unlessMissing<T>({ onMissing }: ServeVariables, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof MissingValue)) throw error;
    onMissing(error);
    return undefined;
  }
}
