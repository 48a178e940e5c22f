// These defaults hold for a server that has no entry in the config file.
import type { CommonServerConfig } from '../config.js';
import { defaultsOf } from '../schema/keys.js';
import { COMMON, LIFE_CYCLE } from '../schema/server.js';

const { prefix: _prefix, timeoutMs, ...common } = defaultsOf(COMMON);

export const SERVER_DEFAULTS: Omit<CommonServerConfig, 'name' | 'prefix' | 'timeoutMs'> = {
  ...common,
  roles: new Map(),
  itemRoles: new Map(),
};

export const DEFAULT_TIMEOUTS = { timeoutMs, startupTimeoutMs: defaultsOf(LIFE_CYCLE).startupTimeoutMs };

/** Describes a server that a command knows from the store alone. */
export function withServerDefaults(name: string, prefix = name): CommonServerConfig {
  return { name, prefix, timeoutMs: 0, ...SERVER_DEFAULTS };
}
