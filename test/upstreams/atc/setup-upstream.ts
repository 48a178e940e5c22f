import { onTestFinished } from 'vitest';
import { Cancellation } from '../../../src/mcp/cancellation.js';
import { toMembers } from '../../../src/mcp/raw-json.js';
import type { Clock } from '../../../src/platform/clock.js';
import { startAtcUpstream } from '../../../src/upstreams/atc/atc-upstream.js';
import type { Call } from '../../../src/upstreams/upstream.js';
import { startAtcDaemon } from '../../fixtures/atc-daemon.js';

interface UpstreamOptions {
  readonly socket?: string;
  readonly env?: Record<string, string>;
  readonly ownerReach?: boolean;
  readonly maxMessageBytes?: number;
}

/** The upstream alone, on a clock that moves only when told to and an environment that holds only `env`. */
export function setupUpstream(options: UpstreamOptions) {
  const { clock, advance, delays } = createStillClock();
  const warnings: string[] = [];
  const upstream = startAtcUpstream(
    {
      kind: 'atc',
      name: 'atc',
      prefix: 'atc',
      timeoutMs: 60_000,
      hide: [],
      only: undefined,
      roles: new Map(),
      socket: options.socket,
      principals: new Map(),
      ownerReach: options.ownerReach ?? false,
    },
    {
      clock,
      output: { say() {}, log() {}, flush() {}, warn: (message) => void warnings.push(message) },
      env: options.env ?? {},
      maxMessageBytes: options.maxMessageBytes ?? 1_000_000,
    },
  );
  onTestFinished(() => upstream.close());
  return { upstream, warnings, advance, delays };
}

export async function setupDaemon(options?: Parameters<typeof startAtcDaemon>[0]) {
  const daemon = await startAtcDaemon(options);
  onTestFinished(() => daemon.close());
  return daemon;
}

export function buildCall(name: string, args: object = {}, cancellation = new Cancellation()): Call {
  return {
    name,
    caller: { kind: 'agent', name: 'ci' },
    request: {
      method: 'tools/call',
      params: toMembers({ name, arguments: args }),
      meta: new Map(),
      client: { version: '2026-07-28', capabilities: '{}', info: undefined },
      onProgress: undefined,
      cancellation,
    },
  };
}

function createStillClock() {
  const timers = new Set<{ readonly at: number; run(): void }>();
  let now = 0;
  const clock: Clock = {
    now: () => now,
    monotonic: () => now,
    after(ms, run) {
      const timer = { at: now + ms, run };
      timers.add(timer);
      return { stop: () => void timers.delete(timer) };
    },
    // Only the liveness check repeats, and it has tests of its own.
    every: () => ({ stop() {} }),
  };
  return {
    clock,
    /** How long each waiting timer has left. */
    delays: () => [...timers].map(({ at }) => at - now),
    advance(ms: number): void {
      now += ms;
      for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.run();
    },
  };
}
