import type { CommonServerConfig } from './config.js';

/** What holds for a server that has no entry in the file. */
export const DEFAULT_TERMS: Omit<CommonServerConfig, 'name' | 'prefix' | 'timeoutMs'> = {
  hide: [],
  only: undefined,
  ask: [],
  pin: 'keep',
  identity: false,
  roles: new Map(),
  itemRoles: new Map(),
  overrides: new Map(),
};

/** For a command that knows a server from the store alone. */
export function assumeTerms(name: string, prefix = name): CommonServerConfig {
  return { name, prefix, timeoutMs: 0, ...DEFAULT_TERMS };
}
