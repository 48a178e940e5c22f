// These defaults hold for a server that has no entry in the config file.

import { z } from 'zod';
import type { CommonServerConfig } from '../config.js';
import type { Warn } from '../faults.js';
import { fields, MAX_TIMER_MS, numeric, validate, wholeNumber } from '../schema/values.js';
import type { KeyPath, Table } from '../table.js';

/** What holds for a server that has no entry in the file. */
export const SERVER_DEFAULTS: Omit<CommonServerConfig, 'name' | 'prefix' | 'timeoutMs'> = {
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
export function withServerDefaults(name: string, prefix = name): CommonServerConfig {
  return { name, prefix, timeoutMs: 0, ...SERVER_DEFAULTS };
}

interface Timeouts {
  readonly timeoutMs: number;
  readonly startupTimeoutMs: number;
}

export const DEFAULT_TIMEOUTS: Timeouts = { timeoutMs: 300_000, startupTimeoutMs: 120_000 };

const MAX_SECONDS = Math.floor(MAX_TIMER_MS / 1000);
const NOT_SECONDS = `must be a number of seconds above 0, and at most ${MAX_SECONDS}`;

const milliseconds = wholeNumber(1, MAX_TIMER_MS);
const seconds = numeric(z.number(NOT_SECONDS).positive(NOT_SECONDS).max(MAX_SECONDS, NOT_SECONDS)).transform(
  (value) => Math.ceil(value * 1000),
);

const SHAPE = {
  timeoutMs: milliseconds,
  startupTimeoutMs: milliseconds,
  timeout: milliseconds,
  tool_timeout_sec: seconds,
  startup_timeout_sec: seconds,
  startup_timeout_ms: milliseconds,
};

export const TIMEOUT_KEYS: readonly string[] = Object.keys(SHAPE);

/** Our own keys win over those of other programs. */
export function readTimeouts(entry: Table, path: KeyPath, warn: Warn): Timeouts {
  const given = validate(fields(SHAPE), entry, path);
  return {
    timeoutMs:
      given.timeoutMs ??
      given.tool_timeout_sec ??
      readUnitless(given.timeout, [...path, 'timeout'], warn) ??
      DEFAULT_TIMEOUTS.timeoutMs,
    startupTimeoutMs:
      given.startupTimeoutMs ??
      given.startup_timeout_sec ??
      given.startup_timeout_ms ??
      DEFAULT_TIMEOUTS.startupTimeoutMs,
  };
}

// `timeout` is in milliseconds for Gemini, and in seconds, up to an hour, for Cline and Roo.
function readUnitless(timeout: number | undefined, path: KeyPath, warn: Warn): number | undefined {
  if (timeout === undefined) return undefined;
  if (timeout < 1000) return timeout * 1000;
  if (timeout <= 3600)
    warn(path, 'read as milliseconds, though it could be seconds; write "timeoutMs" instead');
  return timeout;
}
