// Each call gets one entry in the audit trail, which is committed before the answer leaves.

import type { Grant } from '../access/grants/grant.js';
import type { AuditTrail } from '../audit/audit-trail.js';
import { keepBodies, NO_BODIES } from '../audit/bodies.js';
import type { CallEntry } from '../audit/entries.js';
import { ERROR } from '../mcp/protocol.js';
import { type ReadonlyMembers, readString, tryParseObject } from '../mcp/raw-json.js';
import { Refusal } from '../mcp/refusal.js';
import { type Answer, errorCodeOf, failure } from '../mcp/request.js';
import { findStartedTask, isTaskMethod, readTaskEnding } from '../mcp/tasks.js';
import { digest } from '../platform/secrets.js';
import { printable } from '../platform/text.js';
import type { CatalogEntry } from './catalog/entries.js';
import type { GatewayContext } from './context.js';

/** What the call path found out on its way. */
export interface CallTrace {
  entry: CatalogEntry | undefined;
  wasSent: boolean;
  wasHeld: boolean;
  /** This names the rule that allowed, held or denied the call. */
  rule?: string | undefined;
  /** This names the approval or the allowance that let a call through which would have been held. */
  approvedBy?: string;
}

interface Audited {
  readonly method: string;
  readonly params: ReadonlyMembers;
  readonly span?: object | undefined;
}

const NAME_LENGTH = 256;
const AUDIT_FAILED = 'audit_failed';
/** A client may poll a task every second, so a poll gets an entry only if it finds the task ended. */
const TASK_RUNNING = 'task_running';
const TASK_OUTCOMES = { completed: 'ok', failed: 'error', cancelled: 'cancelled' } as const;

/** Runs a call and answers it only once its entry is written. While the audit trail cannot be written, nothing runs. */
export async function auditCall(
  context: GatewayContext,
  grant: Grant,
  request: Audited,
  run: (trace: CallTrace) => Promise<Answer>,
): Promise<Answer> {
  const { auditTrail, clock } = context;
  const at = clock.now();
  const startedAt = performance.now();
  const trace: CallTrace = { entry: undefined, wasSent: false, wasHeld: false };
  if (auditTrail.fault !== undefined && !(await auditTrail.retry()))
    throw new Refusal(
      503,
      ERROR.internal,
      `${AUDIT_FAILED}: ${explainFault(auditTrail, 'this call was not sent')}`,
    );

  auditTrail.expect();
  let entry: CallEntry;
  let outcome: Answer;
  try {
    outcome = await run(trace);
    entry = toEntry(context.bodyBytes, grant, request, trace, outcome, at, performance.now() - startedAt);
  } catch (error) {
    // Whoever turns a refusal into its HTTP status audits it.
    if (error instanceof Refusal) auditTrail.withdraw();
    else {
      const ms = performance.now() - startedAt;
      const bare = toEntry(0, grant, request, trace, { kind: 'cancelled' }, at, ms);
      await auditTrail.record({ ...bare, outcome: 'failed' });
    }
    throw error;
  }
  context.tracer?.noteOutcome(request.span, trace.entry, entry.outcome);
  if (entry.outcome === TASK_RUNNING) {
    auditTrail.withdraw();
    return outcome;
  }
  if (await auditTrail.record(entry)) return outcome;
  // The answer is no 503, which would invite a client to repeat a call that has had its effect.
  const fate = trace.wasSent ? 'the answer is withheld, although the call has run' : 'this call was not sent';
  return failure(request.method, AUDIT_FAILED, explainFault(auditTrail, fate));
}

function explainFault({ fault }: AuditTrail, fate: string): string {
  return `the gateway cannot write its audit trail (${fault}), so ${fate}. Its operator must mend that.`;
}

/** Audits a call that is turned away with an HTTP status. */
export async function auditRefusal(
  context: GatewayContext,
  grant: Grant,
  request: Audited,
  reason: string,
): Promise<void> {
  const { auditTrail, clock } = context;
  const trace = { entry: undefined, wasSent: false, wasHeld: false };
  const entry = toEntry(0, grant, request, trace, { kind: 'cancelled' }, clock.now(), 0);
  auditTrail.expect();
  const outcome = reason.startsWith(AUDIT_FAILED) ? AUDIT_FAILED : 'refused';
  await auditTrail.record({ ...entry, outcome, detail: printable(reason).slice(0, NAME_LENGTH) });
}

function toEntry(
  bodyBytes: number,
  grant: Grant,
  { method, params }: Audited,
  trace: CallTrace,
  answer: Answer,
  at: number,
  ms: number,
): CallEntry {
  const { entry } = trace;
  const isTool = method === 'tools/call';
  const asked = readString(params.get('uri')) ?? entry?.ownName ?? readString(params.get('name')) ?? '';
  // A server's own words may repeat a secret, so of an error only the code is kept.
  const code = answer.kind === 'error' ? `error ${errorCodeOf(answer)}` : '';
  const result = answer.kind === 'complete' && trace.wasSent ? answer.result : undefined;
  const started = result && findStartedTask({ params }, result);
  // The digest lets a reader match a task's entries with each other.
  const taskID = readString((started ?? (isTaskMethod(method) ? params : undefined))?.get('taskId'));
  const task = taskID === undefined ? '' : ` (task ${digest(taskID).slice(0, 8)})`;
  const what = `${isTool ? code : `${method} ${code}`.trim()}${task}`.trim();
  const detail = [what, trace.rule, trace.approvedBy].filter(Boolean).join(', ');
  const bodies =
    bodyBytes && entry && isTool
      ? keepBodies(entry.schemas, params.get('arguments'), result, {
          maxBytes: bodyBytes,
          credentials: entry.source.config.secrets ?? [],
        })
      : NO_BODIES;
  return {
    at,
    outcome: started ? toTaskOutcome(started, 'task_started') : toOutcome(method, answer, trace),
    userId: grant.userID,
    grantId: grant.id,
    client: grant.caller.name,
    server: entry?.server ?? null,
    name:
      entry && isTool ? asked : printable(asked.slice(0, NAME_LENGTH)).replace(/gth_[\w-]{16,}/g, 'gth_***'),
    durationMs: Math.round(ms * 10) / 10,
    detail: detail || null,
    arguments: bodies.arguments,
    result: bodies.result,
  };
}

function toOutcome(method: string, answer: Answer, { wasSent, wasHeld }: CallTrace): string {
  if (wasHeld) return 'held';
  if (answer.kind === 'cancelled' || answer.kind === 'input_required') return answer.kind;
  if (answer.code !== undefined) return answer.code;
  if (answer.kind === 'error') return wasSent ? 'error' : 'refused';
  if (method === 'tasks/get') return toTaskOutcome(answer.result, TASK_RUNNING);
  if (method === 'tasks/cancel') return 'cancelled';
  return answer.result.get('isError') === 'true' ? 'error' : 'ok';
}

function toTaskOutcome(task: ReadonlyMembers, whileRunning: string): string {
  const ending = readTaskEnding(task);
  if (!ending) return whileRunning;
  // A modern task counts as completed even if its tool has failed.
  return tryParseObject(task.get('result') ?? '{}')?.isError === true ? 'error' : TASK_OUTCOMES[ending];
}
