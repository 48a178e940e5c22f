// `gatehouse audit` prints or exports the audit trail.
import { stringify } from 'csv-stringify/sync';
import { readAuditTrail, requireAuditedUser } from '../../admin/audit-trail.js';
import { withInstallation } from '../../admin/installation.js';
import { AUDIT_KINDS, type AuditEntry, type AuditFilter, describeCount } from '../../audit/entries.js';
import { describeFailure } from '../../audit/failures.js';
import type { Config } from '../../config/config.js';
import { revealInvisible } from '../../mcp/show-json.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { printable, quote } from '../../platform/text.js';
import { OWNER_ID } from '../../store/tables.js';
import { tryParseDuration } from '../support/duration.js';

interface AuditOptions extends Pick<AuditFilter, 'kind' | 'outcome' | 'server' | 'name' | 'client'> {
  readonly user?: string;
  readonly json?: boolean;
  readonly csv?: boolean;
  readonly limit?: string;
  readonly since?: string;
  readonly until?: string;
}

const DEFAULT_LIMIT = 100;
/** The newest entries that match, oldest first. An export has them all unless `--limit` says otherwise. */
export function audit(config: Config, options: AuditOptions, output: Output): Promise<void> {
  const { json, csv, kind, user } = options;
  if (json && csv) throw new OperatorError('give --json or --csv, not both.', 2);
  if (kind !== undefined && !AUDIT_KINDS.some((known) => known === kind)) {
    throw new OperatorError(`--kind must be one of ${AUDIT_KINDS.join(', ')}.`, 2);
  }
  if (options.limit !== undefined && !/^[1-9]\d{0,8}$/.test(options.limit))
    throw new OperatorError('--limit must be a whole number, 1 or more.', 2);
  const limit =
    options.limit === undefined ? (json || csv ? undefined : DEFAULT_LIMIT) : Number(options.limit);

  return withInstallation(config, output, async (installation) => {
    const { clock } = installation;
    if (user !== undefined) await requireAuditedUser(installation, user);
    const filter = {
      ...options,
      since: readTime('--since', options.since, clock.now()),
      until: readTime('--until', options.until, clock.now()),
    };
    if (csv) output.say(COLUMNS.join(','));
    let count = 0;
    for await (const entry of readAuditTrail(installation, filter, limit)) {
      output.say(
        json ? revealInvisible(JSON.stringify(toRecord(entry))) : csv ? toCSV(entry) : toLine(entry),
      );
      count++;
    }
    if (count === 0 && !json && !csv) output.say('No entries match.');
  });
}

const COLUMNS = [
  'id',
  'time',
  'kind',
  'outcome',
  'user',
  'grant',
  'client',
  'server',
  'name',
  'durationMs',
  'detail',
  'arguments',
  'result',
  'count',
] as const;

/** Bodies stay JSON text, which keeps large integers whole and can be cut. */
function toRecord({
  id,
  at,
  userId,
  grantId,
  kind,
  outcome,
  ...rest
}: AuditEntry): Record<(typeof COLUMNS)[number], unknown> {
  return { id, time: new Date(at).toISOString(), kind, outcome, user: userId, grant: grantId, ...rest };
}

function toCSV(entry: AuditEntry): string {
  const record = toRecord(entry);
  // Cells are trimmed first, so that nothing can hide the sign with which a spreadsheet's formula starts.
  const cells = COLUMNS.map((column) =>
    typeof record[column] === 'string' ? revealInvisible(record[column]).trim() : record[column],
  );
  return stringify([cells], { escape_formulas: true, quoted_string: true, eof: false });
}

function toLine(entry: AuditEntry): string {
  const { at, kind, outcome, userId, client, server, name, durationMs, detail } = entry;
  const subject = [server, name].filter(Boolean).join('/');
  const why = describeFailure(entry);
  const parts = [
    new Date(at).toISOString(),
    kind,
    outcome,
    userId !== OWNER_ID && `user ${userId}`,
    client && quote(client),
    subject && quote(subject, 200),
    durationMs !== null && `${durationMs}ms`,
    why !== detail && why,
    detail,
    describeCount(entry),
  ];
  return printable(parts.filter(Boolean).join('  '));
}

function readTime(flag: string, text: string | undefined, now: number): number | undefined {
  if (text === undefined) return undefined;
  const ago = tryParseDuration(text);
  const time =
    ago === undefined ? (/^\d{4}-\d\d-\d\d(T|$)/.test(text) ? Date.parse(text) : Number.NaN) : now - ago;
  if (Number.isNaN(time))
    throw new OperatorError(`${flag} takes a time such as 2026-12-01T09:00Z, or an age such as 2h or 7d.`, 2);
  return time;
}
