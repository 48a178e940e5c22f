// This module reads the gateway's own settings from the flags, the environment and the top level of the file.
import { resolve } from 'node:path';
import type { z } from 'zod';
import { OperatorError } from '../platform/operator-error.js';
import type { Config } from './config.js';
import { defaultDataDir, type Environment, expandHome, projectDir } from './paths.js';
import { allowedHost, allowedOrigin, bindAddress, publicOrigin, trustedProxy } from './schema/addresses.js';
import { listOf, looseBoolean, nonEmptyText, oneOf, validate, wholeNumber } from './schema/values.js';
import type { KeyPath, Table } from './table.js';
import { expandVariables, toConstantCase } from './variables.js';

export interface SettingSources {
  readonly flags: Partial<Readonly<Record<keyof Settings, string | undefined>>>;
  readonly env: Environment;
  readonly cwd: string;
  readonly root: Table;
  readonly configPath: string;
}

export type Settings = Omit<
  Config,
  | 'path'
  | 'exists'
  | 'databaseUrl'
  | 'audit'
  | 'notify'
  | 'sso'
  | 'ssoFault'
  | 'limits'
  | 'servers'
  | 'targets'
  | 'commandLine'
  | 'warnings'
  | 'files'
  | 'reload'
>;

/** Takes each setting from its flag, else from its variable, else from the file. */
export function readSettings(sources: SettingSources): Settings {
  const read = <T>(key: keyof Settings, schema: z.ZodType<T>) =>
    readOverride(key, schema, sources) ?? readKey(key, schema, sources);
  const readList = (key: keyof Settings, item: z.ZodType<string>, fallback: string[] = []) =>
    readOverride(key, commaList(item), sources) ?? readKey(key, listOf(item), sources) ?? fallback;
  const host = read('host', bindAddress) ?? '127.0.0.1';
  const publicUrl = read('publicUrl', publicOrigin);
  // The gateway does not speak TLS, so every request to such a URL has passed a proxy on this machine.
  const hasLocalProxy = publicUrl?.startsWith('https:') && /^(localhost|::1|127(\.\d+){3})$/i.test(host);

  return {
    dataDir: readDataDir(sources),
    host,
    port: read('port', wholeNumber(0, 65535)) ?? 8414,
    metricsHost: read('metricsHost', bindAddress) ?? '127.0.0.1',
    metricsPort: read('metricsPort', wholeNumber(0, 65535)),
    publicUrl,
    allowedHosts: readList('allowedHosts', allowedHost),
    allowedOrigins: readList('allowedOrigins', allowedOrigin),
    trustedProxies: readList('trustedProxies', trustedProxy, hasLocalProxy ? ['127.0.0.0/8', '::1'] : []),
    logFormat: read('logFormat', oneOf('text', 'json')) ?? 'text',
    refreshReuse: read('refreshReuse', oneOf('revoke', 'refuse')) ?? 'revoke',
    refreshReuseSeconds: read('refreshReuseSeconds', wholeNumber(0, 3600)) ?? 60,
    clientMetadataDocuments: read('clientMetadataDocuments', looseBoolean) ?? true,
  };
}

export function readDataDir(sources: SettingSources): string {
  const { env, configPath } = sources;
  const folder = (base: string) => nonEmptyText.transform((path) => resolve(base, expandHome(path, env)));
  return (
    readOverride('dataDir', folder(sources.cwd), sources) ??
    readKey('dataDir', folder(projectDir(configPath)), sources) ??
    defaultDataDir(configPath, env)
  );
}

function readOverride<T>(key: keyof Settings, schema: z.ZodType<T>, sources: SettingSources): T | undefined {
  const name = toConstantCase(key);
  const flag = sources.flags[key];
  const value = flag ?? (sources.env[`GATEHOUSE_${name}`] || undefined);
  if (value === undefined) return undefined;
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const source = flag === undefined ? `GATEHOUSE_${name}` : `--${name.toLowerCase().replaceAll('_', '-')}`;
  throw new OperatorError(`${source} ${result.error.issues[0]?.message}`, 2);
}

function readKey<T>(key: keyof Settings, schema: z.ZodType<T>, sources: SettingSources): T | undefined {
  const variables = { env: sources.env, projectDir: projectDir(sources.configPath) };
  function expand(value: unknown, path: KeyPath): unknown {
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
    return typeof value === 'string' ? expandVariables(value, path, variables) : value;
  }

  // An empty value is unset, so that `${PUBLIC_URL:-}` can make a setting optional.
  const value = expand(sources.root.get(key) ?? '', [key]);
  return value === '' ? undefined : validate(schema, value, [key]);
}

function commaList(item: z.ZodType<string>): z.ZodType<string[]> {
  return nonEmptyText
    .transform((list): unknown => list.split(',').filter((entry) => entry.trim() !== ''))
    .pipe(listOf(item));
}
