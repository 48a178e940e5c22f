import { ConfigFault, type Warn } from './faults.js';
import { DEFAULT_LIMITS, type Limits } from './schema/limits.js';
import { fields, MAX_TIMER_MS, table, validate, wholeNumber } from './schema/values.js';
import type { Table } from './table.js';
import { reportNearMisses } from './unknown-keys.js';

const bytes = wholeNumber(1, 256 * 1024 * 1024);
const count = wholeNumber(1, 1_000_000_000);

const BOUNDS = {
  requestBytes: bytes,
  requestBytesInFlight: wholeNumber(1, 2 ** 34),
  formBytes: bytes,
  jsonDepth: wholeNumber(1, 2000),
  upstreamMessageBytes: bytes,
  connections: count,
  openCallsPerGrant: count,
  inputRounds: count,
  childrenPerServer: count,
  signInsPerMinute: count,
  registrationsPerMinute: count,
  unapprovedClients: count,
  accessTokenSeconds: wholeNumber(1, Math.floor(MAX_TIMER_MS / 1000)),
  refreshTokenDays: wholeNumber(1, 3650),
  agentTokensPerUser: count,
  memberChangesPerDay: count,
  waitingAsksPerGrant: count,
  auditDays: wholeNumber(1, 36_500),
  auditEntries: count,
  auditBodyBytes: bytes,
} satisfies Record<keyof Limits, unknown>;

export function readLimits(root: Table, warn: Warn): Limits {
  const given = validate(table, root.get('limits') ?? new Map(), ['limits']);
  const known = Object.keys(BOUNDS);
  reportNearMisses(given, { restricting: known, others: [] }, ['limits'], warn);
  const unknown = [...given.keys()].find((key) => !known.includes(key) && key !== '//');
  if (unknown !== undefined)
    throw new ConfigFault(
      ['limits', unknown],
      `there is no such limit; remove it, or use ${known.join(', ')}`,
    );
  return { ...DEFAULT_LIMITS, ...validate(fields(BOUNDS), given, ['limits']) };
}
