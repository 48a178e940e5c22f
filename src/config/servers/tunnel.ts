// This module reads the entry of a tunnel, which is a server that dials in to the gateway.
import type { CommonServerConfig, TunnelServerConfig } from '../config.js';
import { ConfigFault, type Warn } from '../faults.js';
import type { KeyPath, Table } from '../table.js';
import { DEFAULT_TIMEOUTS, SERVER_DEFAULTS } from './defaults.js';
import { URL_KEYS } from './translation.js';

/** A name has no underscore, so the first one in an exposed name ends it. It cannot start with a dash like a flag. */
export const TUNNEL_NAME = /^[a-z0-9][a-z0-9-]{0,63}$/;

const TARGET_KEYS = ['command', ...URL_KEYS];

export function readTunnelServer(
  entry: Table,
  path: KeyPath,
  common: CommonServerConfig,
  warn: Warn,
): TunnelServerConfig {
  if (!TUNNEL_NAME.test(common.name))
    throw new ConfigFault(
      path,
      'no tunnel can have this name; use up to 64 lower-case letters, digits and "-"',
    );
  if (entry.get('isolation') === 'grant' || entry.get('isolation') === 'project')
    throw new ConfigFault(
      [...path, 'isolation'],
      'a service has one connection for all grants; remove the key',
    );
  for (const key of [...TARGET_KEYS, 'idleStopMs'].filter((key) => entry.has(key)))
    warn([...path, key], 'a service connects by itself, so it has no effect');
  if (entry.get('identity') === false)
    warn([...path, 'identity'], 'a service is always told who calls, so it has no effect');
  return { ...common, identity: true, kind: 'tunnel', createdAt: 0 };
}

/** Describes a stored tunnel that has no entry in the file. */
export function buildTunnelServer(name: string, createdAt: number): TunnelServerConfig {
  const { timeoutMs } = DEFAULT_TIMEOUTS;
  return { name, prefix: name, timeoutMs, ...SERVER_DEFAULTS, identity: true, kind: 'tunnel', createdAt };
}

/** Checks the type of an entry that is switched off, and so may be incomplete. */
export function namesTunnelType(entry: Table): boolean {
  const type = entry.get('type');
  return typeof type === 'string' && type.trim().toLowerCase() === 'tunnel';
}
