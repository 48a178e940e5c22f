// The translation of a tool call into a request to the atc daemon, and of its reply into a tool result.

import { hash, randomUUID } from 'node:crypto';
import { match } from 'ts-pattern';
import { ERROR } from '../../mcp/protocol.js';
import { isRecord, toMembers } from '../../mcp/raw-json.js';
import { type Answer, errorAnswer, toolError } from '../../mcp/request.js';
import { OWNER_ID } from '../../store/tables.js';
import { type Call, type Handshake, type TransportFailure, transportFailure } from '../upstream.js';
import { readArguments } from './arguments.js';
import type { Reply } from './daemon-socket.js';
import type { Daemon } from './dialer.js';
import { type Feature, hasFeature } from './handshake.js';
import { TOOLS } from './listing.js';
import { resolvePrincipal } from './principals.js';
import type { Arguments, AtcTool, Rendering } from './tools/tool.js';
import { OLDER_DAEMON_ADVICE } from './version-advice.js';

const OWNER_ONLY = `the atc daemon lacks request.principal, so it cannot keep users apart and serves only the owner. The call was not sent. ${OLDER_DAEMON_ADVICE}.`;

/** Sends one tool call to the daemon. The call path has checked the features, and does any resending. */
export async function callTool(
  daemon: Daemon,
  principals: ReadonlyMap<string, string>,
  call: Call,
): Promise<Answer | TransportFailure> {
  const { handshake, maxLine } = daemon;
  const tool = TOOLS.find(({ name }) => name === call.name);
  if (!tool) return errorAnswer(ERROR.invalidParams, 'Unknown tool');
  const userID = call.access?.userID ?? OWNER_ID;
  // "ownerReach" lends the owner's reach to the owner's own clients, and to nobody else's.
  if (userID !== OWNER_ID && !hasFeature(handshake, 'request.principal'))
    return toolError('daemon_outdated', OWNER_ONLY);
  const read = readArguments(tool, call.request.params.get('arguments'));
  if (read.kind === 'invalid') return toolError('bad_args', read.problem);

  const args = withKey(tool, read.args, handshake);
  const request = {
    ...(tool.newerMethod && hasFeature(handshake, tool.newerMethod)
      ? { method: tool.newerMethod, params: args }
      : { method: tool.method, params: tool.toParams?.(args, call.caller, userID) ?? args }),
    principal: hasFeature(handshake, 'request.principal')
      ? resolvePrincipal(principals, call.caller, userID)
      : undefined,
    cancellation: call.request.cancellation,
  };
  let reply = await daemon.wire.request(request, maxLine);
  if (request.params.parent !== undefined && isParentGone(reply))
    reply = await daemon.wire.request({ ...request, params: toTopLevel(request.params) }, maxLine);

  return match<Reply, Answer | TransportFailure>(reply)
    .with({ kind: 'ok' }, ({ value }) => tryRenderResult(tool.rendering, value) ?? unreadable())
    .with({ kind: 'error' }, ({ code, message, effectRef }) => renderError(code, message, effectRef))
    .with({ kind: 'cancelled' }, (cancelled) => cancelled)
    .with({ kind: 'too_long' }, () =>
      toolError(
        'bad_args',
        `${findLongest(args)} is too long: a request holds at most ${maxLine} characters`,
      ),
    )
    .with({ kind: 'congested' }, () =>
      toolError('unavailable', 'the atc daemon has stopped reading requests, so this one was not sent'),
    )
    .with({ kind: 'unreadable' }, unreadable)
    .with({ kind: 'oversized' }, () =>
      transportFailure('too_large', 'the reply of the atc daemon is over limits.upstreamMessageBytes'),
    )
    .with({ kind: 'closed' }, () => dropped({ call, needs: [] }))
    .with({ kind: 'dropped' }, () => dropped(findSafeResend(tool, call, args, handshake)))
    .exhaustive();
}

/** With an `effectRef`, the missing session is the one that this key has already spawned. */
function isParentGone(reply: Reply): boolean {
  return reply.kind === 'error' && reply.code === 'no_such_session' && reply.effectRef === undefined;
}

/** Other params need another key. It is derived, so that a repeat of the call finds the same session. */
function toTopLevel({ parent: _, ...params }: Arguments): Arguments {
  const key = params.idempotencyKey;
  return typeof key === 'string' ? { ...params, idempotencyKey: `top-level:${hash('sha256', key)}` } : params;
}

/** A key makes the request safe to resend, so one is made up wherever the daemon would honour it. */
function withKey(tool: AtcTool, args: Arguments, handshake: Handshake): Arguments {
  if (args.idempotencyKey !== undefined || findKeyFeature(tool, handshake) === undefined) return args;
  return { ...args, idempotencyKey: randomUUID() };
}

function findKeyFeature(tool: AtcTool, handshake: Handshake): Feature | undefined {
  const feature = tool.inputs.idempotencyKey?.feature;
  return feature !== undefined && hasFeature(handshake, feature) ? feature : undefined;
}

function findSafeResend(
  tool: AtcTool,
  call: Call,
  args: Arguments,
  handshake: Handshake,
): TransportFailure['resend'] {
  if (tool.role === 'read') return { call, needs: [] };
  const keyFeature = findKeyFeature(tool, handshake);
  if (keyFeature === undefined) return undefined;

  // The daemon files keys by principal. Sent once as the owner and once as the caller, a request would run twice.
  const sameSender: Feature = hasFeature(handshake, 'request.principal')
    ? 'request.principal'
    : 'reach.owner';
  const params = new Map(call.request.params).set('arguments', JSON.stringify(args));
  const needs = call.caller.kind === 'local' ? [keyFeature] : [keyFeature, sameSender];
  return { call: { ...call, request: { ...call.request, params } }, needs };
}

function findLongest(args: Arguments): string {
  const byLength = Object.keys(args).sort((a, b) => String(args[b]).length - String(args[a]).length);
  return byLength[0] ?? 'the request';
}

function unreadable(): TransportFailure {
  return transportFailure('bad_reply', 'the reply of the atc daemon could not be read');
}

function dropped(resend: TransportFailure['resend']): TransportFailure {
  return {
    ...transportFailure('unavailable', 'the connection to the atc daemon dropped before it answered'),
    resend,
  };
}

const ERROR_CODES: ReadonlySet<string> = new Set([
  'already_answered',
  'bad_args',
  'idempotency_conflict',
  'internal',
  'no_such_session',
  'outcome_unknown',
  'protocol_mismatch',
  'session_dead',
  'stale_epoch',
  'target_changed',
  'target_config_invalid',
  'target_forbidden',
  'target_unavailable',
  'too_slow',
  'unauthorized',
  'unknown_method',
  'unknown_target',
  'unsupported',
  'unsupported_operation',
]);

/** The tool result for a daemon's `ok`, or undefined if that lacks what the tool returns. */
function tryRenderResult(rendering: Rendering, ok: Readonly<Record<string, unknown>>): Answer | undefined {
  return match(rendering)
    .with({ kind: 'word' }, ({ word }) => complete(word))
    .with({ kind: 'text' }, ({ field }) => (typeof ok[field] === 'string' ? complete(ok[field]) : undefined))
    .with({ kind: 'list' }, ({ field }) =>
      Array.isArray(ok[field]) ? tryRenderJSON(ok[field], { [field]: ok[field] }) : undefined,
    )
    .with({ kind: 'object' }, ({ field }) => {
      const object = field === undefined ? ok : ok[field];
      return isRecord(object) ? tryRenderJSON(object, object) : undefined;
    })
    .exhaustive();
}

/** The caller gets any code. An unknown one is audited as a plain error, so that it cannot pass for another outcome. */
function renderError(code: string, message: string, effectRef: string | undefined): Answer {
  const effect = effectRef === undefined ? '' : `\neffectRef: ${effectRef}`;
  const answer = toolError(/^[a-z][a-z\d_]{0,63}$/.test(code) ? code : 'internal', message + effect);
  return ERROR_CODES.has(code) ? answer : Object.assign(answer, { code: 'error' });
}

function tryRenderJSON(shown: unknown, structuredContent: object): Answer | undefined {
  try {
    return complete(JSON.stringify(shown, null, 2), structuredContent);
  } catch {
    // JSON.parse accepts deeper nesting than JSON.stringify can write.
    return undefined;
  }
}

function complete(text: string, structuredContent?: object): Answer {
  return { kind: 'complete', result: toMembers({ content: [{ type: 'text', text }], structuredContent }) };
}
