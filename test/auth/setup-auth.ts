import { expect } from 'vitest';
import { fixture, setupClockedGateway } from '../harness/gateway.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** A config with room for a loop of sign-ins from one address. */
export function roomyConfig({ limits = {}, ...rest }: Record<string, unknown> & { limits?: object } = {}) {
  return {
    mcpServers: { fx: fixture({ tools: ['echo', 'write'] }) },
    limits: { signInsPerMinute: 1000, registrationsPerMinute: 1000, ...limits },
    ...rest,
  };
}

export async function setupAuth(config = {}) {
  const gateway = await setupClockedGateway({ config: roomyConfig(config) });
  // A server's first list writes to the store, which these tests compare before and after.
  await expect.poll(() => gateway.stdout, { interval: 10 }).toMatch(/servers? ready|no servers/);
  return gateway;
}

export { failInserts } from '../harness/store.js';
