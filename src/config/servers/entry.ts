// This module reads one server's entry. It reads the keys that every server has, and leaves the rest to the reader
// for the entry's type.

import { hash } from 'node:crypto';
import { match } from 'ts-pattern';
import type { CommonServerConfig, ServerEntry } from '../config.js';
import { ConfigFault, type Warn } from '../faults.js';
import { SERVER_KEYS } from '../schema/entry.js';
import { readSection } from '../schema/keys.js';
import { OTHER_SWITCH } from '../schema/other-programs.js';
import { COMMON, isServerName, LIFE_CYCLE, SELECTORS } from '../schema/server.js';
import { table, validate } from '../schema/values.js';
import { type Table, toSortedJSON } from '../table.js';
import { reportNearMisses } from '../unknown-keys.js';
import type { Variables } from '../variables.js';
import { readAtcServer } from './atc.js';
import { readHTTPServer } from './http.js';
import { refuseIgnoredRestrictions } from './ignored-restrictions.js';
import { readOpenAPIServer } from './openapi.js';
import { readPolicy } from './policy.js';
import type { ServerSource } from './sources.js';
import { readStdioServer } from './stdio.js';
import { joinRestrictions } from './tool-restrictions.js';
import { readKeys, type TranslatedEntry, translateEntry } from './translation.js';
import { namesTunnelType, readTunnelServer } from './tunnel.js';

const SWITCHES = { disabled: SELECTORS.disabled, ...OTHER_SWITCH };

/** Throws a ConfigFault for a faulty entry. One that is switched off is read no further, so it may be incomplete. */
export function readServer(
  { name, value, path }: Pick<ServerSource, 'name' | 'value' | 'path'>,
  variables: Variables,
  warn: Warn,
): ServerEntry {
  const written = validate(table, value, path);
  const { disabled, enabled } = readSection(SWITCHES, written, path);
  if (disabled || enabled === false)
    return {
      kind: 'disabled',
      name,
      cause: disabled ? '"disabled" is true' : '"enabled" is false',
      ...(namesTunnelType(written) && { isTunnel: true }),
    };

  if (!isServerName(name))
    throw new ConfigFault(path, 'a rule could not name this server; rename it, for example to "files"');
  reportNearMisses(written, SERVER_KEYS, path, warn);
  refuseIgnoredRestrictions(written, path);

  const entry = translateEntry(written, path, variables.env, warn);
  const common = readCommonKeys(name, entry, written, variables);
  const lifeCycle = readKeys(LIFE_CYCLE, entry);
  refuseRestrictionsOfOtherTypes(entry);

  return match(entry.type)
    .returnType<ServerEntry>()
    .with('stdio', () => ({ ...common, ...lifeCycle, ...readStdioServer(entry, variables) }))
    .with('http', 'sse', () => {
      const server = readHTTPServer(entry, variables, warn);
      const isolation =
        server.account === 'user' && lifeCycle.isolation === 'shared' ? 'grant' : lifeCycle.isolation;
      return { ...common, ...lifeCycle, isolation, ...server };
    })
    .with('atc', () => {
      if (lifeCycle.isolation !== 'shared')
        throw new ConfigFault(
          [...path, 'isolation'],
          'there is only one atc daemon; use "principals" instead',
        );
      if (lifeCycle.idleStopMs)
        warn([...path, 'idleStopMs'], 'the atc daemon is never stopped, so it has no effect');
      if (written.get('pin') && common.pin !== 'off')
        warn([...path, 'pin'], "the gateway writes the atc daemon's definitions itself, so it has no effect");
      return { ...common, pin: 'off', ...readAtcServer(entry, variables) };
    })
    .with('openapi', () => {
      for (const key of ['isolation', 'idleStopMs', 'identity'].filter((key) => written.get(key)))
        warn([...path, key], 'it is for MCP servers, so it has no effect on a REST API');
      const { startupTimeoutMs } = lifeCycle;
      return { ...common, startupTimeoutMs, ...readOpenAPIServer(entry, variables, warn) };
    })
    .with('tunnel', () => readTunnelServer(written, path, common, warn))
    .exhaustive();
}

function readCommonKeys(
  name: string,
  entry: TranslatedEntry,
  written: Table,
  variables: Variables,
): CommonServerConfig {
  const given = readKeys(COMMON, entry);
  const restrictions = joinRestrictions(given, entry.addedRestrictions);
  const roles = [...given.roles];
  const withItems = roles.filter(([, globs]) => globs.has('prompts') || globs.has('resources'));
  return {
    name,
    ...given,
    ...restrictions,
    policy: readPolicy({ ...given, ...restrictions }, entry.path, variables),
    prefix: (given.prefix ?? name).normalize(),
    roles: new Map(roles.map(([role, globs]) => [role, globs.get('tools') ?? []])),
    itemRoles: new Map(
      withItems.map(([role, globs]) => [
        role,
        { prompts: globs.get('prompts') ?? [], resources: globs.get('resources') ?? [] },
      ]),
    ),
    entryDigest: hash('sha256', toSortedJSON(written), 'hex'),
  };
}

/** Most keys of another type are ignored, but ignoring these would allow more than the operator meant to. */
function refuseRestrictionsOfOtherTypes({ type, table, pathOf }: TranslatedEntry): void {
  if (table.get('account') === 'user' && type !== 'http' && type !== 'sse') {
    throw new ConfigFault(
      pathOf('account'),
      'only a remote MCP server with OAuth has an account for each user; remove this key',
    );
  }
  const filterKey = ['include', 'exclude'].find((key) => table.get(key));
  if (filterKey && type !== 'openapi')
    throw new ConfigFault(pathOf(filterKey), 'only an openapi server has operations; use "only" or "hide"');
  const sandboxKey = ['sandbox', 'sandboxEnabled'].find((key) => table.get(key));
  if (sandboxKey && type !== 'stdio')
    throw new ConfigFault(
      pathOf(sandboxKey),
      type === 'tunnel'
        ? 'this server runs on another machine; give --sandbox to its "gatehouse connect", and remove this key'
        : 'only a server with a "command" can have a sandbox; remove this key',
    );
  if (table.get('principals') && type !== 'atc')
    throw new ConfigFault(pathOf('principals'), 'only an atc server has principals; remove this key');
}
