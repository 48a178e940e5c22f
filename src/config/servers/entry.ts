// This module reads one server's entry. It reads the keys that every server has, and leaves the rest to the reader
// for the entry's type.
import { hash } from 'node:crypto';
import { match } from 'ts-pattern';
import { printable } from '../../platform/text.js';
import type { ServerEntry } from '../config.js';
import { ConfigFault, type Warn } from '../faults.js';
import { readOverrides } from '../read-overrides.js';
import { readRoles } from '../read-roles.js';
import { ASK_KEYS, readSafeguards } from '../read-safeguards.js';
import { readServerType } from '../read-server-type.js';
import { readToolFilter, TOOL_FILTER_KEYS } from '../read-tool-filter.js';
import {
  fields,
  MAX_TIMER_MS,
  oneOf,
  table,
  text,
  trueOrFalse,
  validate,
  wholeNumber,
} from '../schema/values.js';
import { toSortedJSON } from '../table.js';
import { type KnownKeys, reportNearMisses } from '../unknown-keys.js';
import type { Variables } from '../variables.js';
import { readAtcServer } from './atc.js';
import { readTimeouts, TIMEOUT_KEYS } from './defaults.js';
import { HTTP_KEYS, readHTTPServer } from './http.js';
import { refuseIgnoredRestrictions } from './ignored-restrictions.js';
import { OPENAPI_KEYS, readOpenAPIServer } from './openapi.js';
import type { ServerSource } from './sources.js';
import { readStdioServer, STDIO_KEYS } from './stdio.js';
import { namesTunnelType, readTunnelServer } from './tunnel.js';

export const SERVER_KEYS: KnownKeys = {
  restricting: [
    ...TOOL_FILTER_KEYS,
    ...OPENAPI_KEYS.restricting,
    'disabled',
    'enabled',
    'roles',
    ...ASK_KEYS,
    'pin',
    'isolation',
    'account',
    'principals',
    'sandboxEnabled',
  ],
  others: [
    ...STDIO_KEYS,
    ...HTTP_KEYS,
    ...TIMEOUT_KEYS,
    ...OPENAPI_KEYS.others,
    'overrides',
    'type',
    'prefix',
    'identity',
    'idleStopMs',
    'socket',
    'ownerReach',
  ],
};

const switches = fields({ disabled: trueOrFalse, enabled: trueOrFalse });

const common = fields({
  prefix: text,
  identity: trueOrFalse,
  isolation: oneOf('shared', 'grant'),
  idleStopMs: wholeNumber(1, MAX_TIMER_MS),
});

/** Throws a ConfigFault for a faulty entry. One that is switched off is read no further, so it may be incomplete. */
export function readServer(
  { name, value, path }: Pick<ServerSource, 'name' | 'value' | 'path'>,
  variables: Variables,
  warn: Warn,
): ServerEntry {
  const entry = validate(table, value, path);
  const { disabled, enabled } = validate(switches, entry, path);
  if (disabled || enabled === false)
    return {
      kind: 'disabled',
      name,
      cause: disabled ? '"disabled" is true' : '"enabled" is false',
      ...(namesTunnelType(entry) && { isTunnel: true }),
    };

  if (name.trim() === '' || name === '*' || name === '//' || name !== printable(name))
    throw new ConfigFault(path, 'a rule could not name this server; rename it, for example to "files"');
  reportNearMisses(entry, SERVER_KEYS, path, warn);
  const { prefix = name, identity = false, isolation, idleStopMs } = validate(common, entry, path);
  refuseIgnoredRestrictions(entry, [...SERVER_KEYS.restricting, ...SERVER_KEYS.others], path);

  const { timeoutMs, startupTimeoutMs } = readTimeouts(entry, path, warn);
  const shared = {
    name,
    prefix: prefix.normalize(),
    timeoutMs,
    identity,
    entryDigest: hash('sha256', toSortedJSON(entry), 'hex'),
    ...readRoles(entry, path),
    ...readToolFilter(entry, path),
    ...readSafeguards(entry, path),
    ...readOverrides(entry, path),
  };
  const isPerUser = entry.get('account') === 'user';
  const mcp = {
    ...shared,
    startupTimeoutMs,
    isolation: isolation ?? (isPerUser ? 'grant' : 'shared'),
    idleStopMs,
  };
  const type = readServerType(entry, path);
  if (isPerUser && type !== 'http' && type !== 'sse') {
    throw new ConfigFault(
      [...path, 'account'],
      'only a remote MCP server with OAuth has an account for each user; remove this key',
    );
  }
  const filterKey = OPENAPI_KEYS.restricting.find((key) => entry.get(key));
  if (filterKey && type !== 'openapi')
    throw new ConfigFault(
      [...path, filterKey],
      'only an openapi server has operations; use "only" or "hide"',
    );
  if (entry.get('principals') && type !== 'atc')
    throw new ConfigFault([...path, 'principals'], 'only an atc server has principals; remove this key');
  return match(type)
    .returnType<ServerEntry>()
    .with('stdio', () => ({ ...mcp, ...readStdioServer(entry, path, variables) }))
    .with('http', 'sse', () => ({
      ...mcp,
      transport: type === 'sse' ? 'sse' : 'auto',
      ...readHTTPServer(entry, path, variables, warn),
    }))
    .with('atc', () => {
      if (isolation === 'grant')
        throw new ConfigFault(
          [...path, 'isolation'],
          'there is only one atc daemon; use "principals" instead',
        );
      if (idleStopMs) warn([...path, 'idleStopMs'], 'the atc daemon is never stopped, so it has no effect');
      if (entry.get('pin') && shared.pin !== 'off')
        warn([...path, 'pin'], "the gateway writes the atc daemon's definitions itself, so it has no effect");
      return { ...shared, pin: 'off', ...readAtcServer(entry, path, variables) };
    })
    .with('openapi', () => {
      for (const key of ['isolation', 'idleStopMs', 'identity', 'oauth'].filter((key) => entry.get(key)))
        warn([...path, key], 'it is for MCP servers, so it has no effect on a REST API');
      return { ...shared, startupTimeoutMs, ...readOpenAPIServer(entry, path, variables, warn) };
    })
    .with('tunnel', () => readTunnelServer(entry, path, shared, warn))
    .exhaustive();
}
