// `gatehouse check` prints the config as it was understood, with its secrets masked. It starts nothing.

import { readFileSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { match } from 'ts-pattern';
import which from 'which';
import { resolveProfiles } from '../../access/grants/profiles.js';
import type {
  CommonServerConfig,
  Config,
  HTTPServerConfig,
  MCPServerConfig,
  OpenAPIServerConfig,
  ServerEntry,
  StdioServerConfig,
} from '../../config/config.js';
import { findExposures } from '../../config/exposures.js';
import { longestFirst, MIN_MASKED_LENGTH, maskQuery, showSpec } from '../../config/secrets.js';
import { dropNoServerWarning } from '../../config/servers/list.js';
import { SSO_CALLBACK_PATH } from '../../config/sso.js';
import { toPlain } from '../../config/table.js';
import { validateKeyPair } from '../../features/https/certificate.js';
import { systemClock } from '../../platform/clock.js';
import { codeOf, messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { hideSecrets, plural, quote } from '../../platform/text.js';
import { describeDatabase } from '../../store/database-url.js';
import { sayJSON } from '../support/print.js';

const MASK = '***';

/** Opens the store only for a file that has secrets or no server, since a config must be checkable where its store is not. */
export async function checkWithTunnels(
  written: Config,
  options: { json?: boolean },
  output: Output,
): Promise<number> {
  const config =
    written.secretUses.size > 0
      ? await (await import('../../app/secrets/secret-resolver.js')).resolveSecrets(written, 'skip')
      : written;
  if (!config.exists || config.servers.length > 0) return check(config, options, output);
  const { listTunnelNames } = await import('../../admin/servers/adding.js');
  const tunnels = await listTunnelNames(config).catch(() => new Set());
  return check(tunnels.size > 0 ? dropNoServerWarning(config) : config, options, output);
}

/**
 * Prints the servers as they were understood, and starts nothing. Returns the exit code. The text keeps the
 * file's order, as serving does; the JSON is sorted, so that it stays the same when a tool reorders the keys.
 */
export function check(config: Config, options: { json?: boolean }, output: Output): number {
  const descriptions = config.servers.map((server) => ({
    id: server.name,
    type: server.kind,
    ...maskReferenced(describe(server), config),
  }));
  const faults = config.servers.flatMap((server) => (server.kind === 'broken' ? [server.cause] : []));

  if (options.json)
    sayJSON(
      output,
      descriptions.toSorted((a, b) => compare(a.id, b.id)),
    );
  else {
    for (const { id, type, ...details } of descriptions) sayBlock(`${id} (${type})`, details, output);
    for (const [name, { policy, ...rules }] of config.profiles)
      sayBlock(
        `profile ${name}:`,
        maskReferenced(
          { ...rules, policy: policy.map((rule) => ({ ...rule, when: toPlain(rule.when) })) },
          config,
        ),
        output,
      );
    if (config.sso) {
      const redirectUri = (config.publicUrl ?? `http://localhost:${config.port}`) + SSO_CALLBACK_PATH;
      sayBlock('sso:', maskReferenced({ ...config.sso, clientSecret: MASK, redirectUri }, config), output);
    }
    if (config.databaseUrl) output.say(`store: ${describeDatabase(config.databaseUrl)}`);
    if (config.audit.bodies) output.say('audit: arguments and results are kept');
    if (config.notify) output.say(`notify: ${MASK}`);
    output.say(`${config.path}: ${plural(descriptions.length, 'server')}, ${faults.length} broken`);
  }

  for (const warning of findWarnings(config)) output.warn(`warning: ${warning}`);
  const names = config.servers.map(({ name }) => name);
  for (const problem of resolveProfiles(config.profiles, names).problems) output.warn(`warning: ${problem}`);
  faults.push(...[config.profileFaults, config.ssoFault ?? [], config.serveFault ?? []].flat());
  faults.push(...checkCertificate(config, output));
  for (const fault of faults) output.warn(fault);
  return faults.length === 0 ? 0 : 2;
}

/** Returns the faults. A file that cannot be read is only warned of, since it may be on the machine that serves. */
function checkCertificate({ tls }: Config, output: Output): string[] {
  if (tls?.source.kind !== 'files') return [];
  const { cert, key } = tls.source;
  try {
    validateKeyPair(
      { cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') },
      tls.name,
      systemClock.now(),
    );
  } catch (error) {
    const problem = `the certificate cannot be used: ${messageOf(error)}. Check ${cert} and ${key}`;
    if (!codeOf(error)) return [problem];
    output.warn(`warning: ${problem}`);
  }
  return [];
}

function sayBlock(title: string, details: object, output: Output): void {
  output.say(title);
  for (const [key, value] of Object.entries(details)) {
    if (value !== undefined && (!isEmpty(value) || key === 'only')) output.say(`  ${key}: ${show(value)}`);
  }
}

function describe(entry: ServerEntry): object {
  return match(entry)
    .with({ kind: 'stdio' }, (server) => ({
      command: mask(server.command, server),
      args: server.args.map((arg) => mask(arg, server)),
      env: maskValues(server.env),
      cwd: mask(server.cwd, server),
      sandbox: server.sandbox,
      ...describeMCP(server),
    }))
    .with({ kind: 'http' }, (server) => ({
      url: maskQuery(mask(server.url, server)),
      transport: server.transport,
      headers: maskValues(server.headers),
      oauth: describeOAuth(server),
      ...(server.account === 'user' && { account: server.account }),
      ...describeMCP(server),
    }))
    .with({ kind: 'atc' }, (server) => ({
      ...(server.socket && { socket: server.socket }),
      principals: toSortedObject(server.principals),
      ownerReach: server.ownerReach,
      ...describeCommon(server),
    }))
    .with({ kind: 'openapi' }, (server) => ({
      spec: showSpec(server),
      ...(server.baseUrl && { baseUrl: mask(server.baseUrl, server) }),
      headers: maskValues(server.headers),
      credentials: maskValues(Object.fromEntries(server.credentials)),
      ...(server.oauth && { oauth: describeOAuth(server) }),
      ...(server.include && { include: server.include }),
      ...(server.exclude && { exclude: server.exclude }),
      maxAnswerBytes: server.maxAnswerBytes,
      ...('url' in server.spec && { pollMs: server.pollMs }),
      ...describeCommon(server),
      startupTimeoutMs: server.startupTimeoutMs,
    }))
    .with({ kind: 'tunnel' }, describeCommon)
    .with({ kind: 'webhooks' }, (server) => ({ ...server.settings, ...describeCommon(server) }))
    .with({ kind: 'disabled' }, { kind: 'broken' }, ({ cause }) => ({ cause }))
    .exhaustive();
}

function describeMCP(server: MCPServerConfig) {
  const { startupTimeoutMs, isolation, idleStopMs } = server;
  return {
    ...describeCommon(server),
    startupTimeoutMs,
    ...(isolation !== 'shared' && { isolation }),
    ...(idleStopMs && { idleStopMs }),
  };
}

function describeCommon(server: CommonServerConfig) {
  const { prefix, hide, only, ask, policy, pin, roles, itemRoles, overrides, timeoutMs } = server;
  const written = [...roles].map(
    ([name, tools]) => [name, itemRoles.has(name) ? { tools, ...itemRoles.get(name) } : tools] as const,
  );
  return {
    prefix,
    hide,
    ...(only && { only }),
    ask,
    ...(policy.length > 0 && { policy: policy.map((rule) => ({ ...rule, when: toPlain(rule.when) })) }),
    ...(pin !== 'keep' && { pin }),
    roles: toSortedObject(new Map(written)),
    ...(overrides.size > 0 && { overrides: toSortedObject(overrides) }),
    timeoutMs,
  };
}

function findWarnings(config: Config): string[] {
  const isMissing = !config.exists && config.commandLine === undefined;
  return [
    ...(isMissing ? [`${config.path} does not exist; create it, or name another file with --config`] : []),
    ...config.warnings.filter(
      (warning) => warning !== config.ssoFault && !config.profileFaults.includes(warning),
    ),
    ...config.servers.flatMap((server) => (server.kind === 'stdio' ? findStartFaults(server, config) : [])),
    ...findExposures(config),
  ];
}

// These are only warnings, because a config is often checked on another machine than the one that serves it.
export function findStartFaults(server: StdioServerConfig, config: Config): string[] {
  const { command, cwd } = server;
  const faults: string[] = [];
  if (cwd !== config.dataDir && !isFolder(cwd))
    faults.push(`the folder ${mask(cwd, server)} does not exist; create it, or correct "cwd"`);
  const isPath = command !== basename(command);
  if (!which.sync(isPath ? resolve(cwd, command) : command, { nothrow: true, path: server.env.PATH })) {
    const problem = isPath ? 'is not an executable file' : 'is not on PATH';
    const fix = /\s/.test(command) ? 'put its arguments in "args"' : 'install it, or give its full path';
    faults.push(`the command ${quote(mask(command, server), 256)} ${problem}; ${fix}`);
  }
  return faults.map((fault) => `server ${quote(server.name)}: ${fault}`);
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function maskValues(values: Readonly<Record<string, unknown>>): Record<string, string> {
  return toSortedObject(Object.keys(values).map((name) => [name, MASK] as const));
}

function mask(text: string, server: Pick<MCPServerConfig, 'secrets'>): string {
  return hideSecrets(text, server.secrets);
}

/** A reference to a secret may be in any value, such as a `clientId` or a policy's folder. */
function maskReferenced(details: object, { secretValues }: Config): object {
  const secrets = longestFirst(secretValues.map((value) => value.trim())).filter(
    ({ length }) => length >= MIN_MASKED_LENGTH,
  );
  return JSON.parse(JSON.stringify(details), (_, value) =>
    typeof value === 'string' ? hideSecrets(value, secrets) : value,
  );
}

function toSortedObject<T>(entries: Iterable<readonly [string, T]>): Record<string, T> {
  return Object.fromEntries([...entries].sort(([a], [b]) => compare(a, b)));
}

// The order of `localeCompare` would differ from one machine to the next.
function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Object.keys(value).length === 0;
}

function show(value: unknown): string {
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

function describeOAuth(server: HTTPServerConfig | OpenAPIServerConfig) {
  if (!server.oauth) return false;
  const { clientSecret, authorizationParams, tokenParams, ...others } = server.oauth;
  const shown = {
    ...others,
    clientSecret: clientSecret && MASK,
    authorizationParams: authorizationParams && maskValues(authorizationParams),
    tokenParams: tokenParams && maskValues(tokenParams),
  };
  return Object.fromEntries(
    Object.entries(shown)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => [key, key.endsWith('Url') ? maskQuery(mask(String(value), server)) : value]),
  );
}
