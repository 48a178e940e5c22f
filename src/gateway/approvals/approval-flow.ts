// The approval step of a call: it holds the call, sends the person to decide it, and lets it through once.

import { hideWebhookURLs, maskBody } from '../../audit/masking.js';
import { findQuestionFault } from '../../mcp/questions.js';
import { isRecord, type RawJSON, readValue, toMembers } from '../../mcp/raw-json.js';
import { type Answer, failure, type MCPRequest } from '../../mcp/request.js';
import { within } from '../../platform/clock.js';
import { quote } from '../../platform/text.js';
import type { AuthorizedCall } from '../authorize.js';
import type { GatewayContext } from '../context.js';
import { type ApprovalStage, type Continuation, sealContinuation } from '../continuations.js';
import { proposeTerms, sealTerms } from './allowance-terms.js';
import { findAllowance } from './allowances.js';
import { digestTarget } from './approval-target.js';
import { MAX_EXTRAS_BYTES, openExtras, readExtras, sealExtras, withExtras } from './call-extras.js';
import { describeTool, readStoredName, toStoredName } from './decisions.js';
import { buildVerification, judgeVerification } from './device-verification.js';
import {
  bindCall,
  type CallScope,
  claimRound,
  createHeldCall,
  findHeldCall,
  findOpenHeldCall,
  type HeldCallRow,
  spendApproval,
} from './held-calls.js';

/** The call may be sent now. */
export interface Approved {
  readonly kind: 'approved';
  /** This is the call as it was shown, in place of the retry that brought it here. */
  readonly request: MCPRequest;
  /** This names the approval or the allowance, for the audit trail. */
  readonly approvedBy: string;
  /** An allowance has no stage, since it is for no particular call. */
  readonly stage?: ApprovalStage;
}

type ApprovalResult =
  | Approved
  /** The call is held, and the answer tells the client how to get it approved. */
  | { readonly kind: 'held'; readonly answer: Answer }
  | { readonly kind: 'refused'; readonly answer: Answer }
  /** It was decided while it waited. Anything may have changed meanwhile, so it must be dispatched again. */
  | { readonly kind: 'decided' };

interface PendingCall extends CallScope {
  readonly request: MCPRequest;
  readonly continuation: Continuation | undefined;
  /** This names the rule that holds the call. */
  readonly rule: string | undefined;
}

const QUESTION_KEY = 'gatehouse_approval';

/** This is under the 60 s after which many clients give a call up, so that the model hears of the link instead. */
const WAIT_MS = 50_000;

/** Holds a call until its user has approved exactly these arguments, and lets it through once. */
export async function seekApproval(
  context: GatewayContext,
  { grant, entry, request }: AuthorizedCall,
  continuation: Continuation | undefined,
  rule: string | undefined,
): Promise<ApprovalResult> {
  const { store, keyring, clock } = context;
  const target = digestTarget(keyring, entry.source.config);
  const call = { grant, entry, request, continuation, rule, target };
  const args = request.params.get('arguments') ?? '{}';
  if (continuation?.approval?.stage === 'running') {
    const held = await findHeldCall(store.db, continuation.approval.id);
    if (held && held.target !== call.target) return voided(request);
    return held && (await claimRound(store.db, held.id, continuation.round))
      ? approved(context, request, held)
      : spent(request);
  }
  if (continuation && !continuation.approval) {
    return (
      (await tryAllowances(context, call, args)) ??
      refuse(request, 'expired', 'this call now needs approval, so it was not continued. Make it anew.')
    );
  }

  const binding = bindCall(keyring, call, args);
  const step = await store.withLock(`ask:${binding}`, () => takeStep(context, call, args, binding));
  if (step.kind !== 'wait') return step;

  const { id, expiresAt } = step.held;
  let stopListening = (): void => {};
  const ended = new Promise<unknown>((resolve) => {
    stopListening = store.subscribe('ask-decided', (decided) => decided === id && resolve(true));
    request.cancellation.onCancel(() => resolve(false));
  });
  const wasDecided = await findHeldCall(store.db, id)
    .then(
      (held) => held?.state !== 'waiting' || within(clock, Math.min(WAIT_MS, expiresAt - clock.now()), ended),
    )
    .finally(stopListening);
  if (request.cancellation.cancelled) return { kind: 'refused', answer: { kind: 'cancelled' } };
  return wasDecided || expiresAt <= clock.now()
    ? { kind: 'decided' }
    : pointToLink(context, request, step.held);
}

async function takeStep(
  context: GatewayContext,
  call: PendingCall,
  args: RawJSON,
  binding: string,
): Promise<ApprovalResult | { kind: 'wait'; held: HeldCallRow }> {
  const { store, clock } = context;
  const { db } = store;
  const { grant, entry, request, continuation } = call;
  const stage = continuation?.approval;
  const responses = readValue(request.params.get('inputResponses'));
  const response = stage && isRecord(responses) ? responses[QUESTION_KEY] : undefined;

  let held = await (stage ? findHeldCall(db, stage.id) : findOpenHeldCall(db, call, binding, clock.now()));
  if (held && held.target !== call.target) return voided(request);
  if (held?.state === 'waiting' && stage?.stage === 'device') {
    await judgeVerification(context, grant, held, stage.challenge, response);
    held = await findHeldCall(db, held.id);
  }
  if (held?.state === 'denied') {
    await claimRound(db, held.id, 1);
    return refuse(
      request,
      'denied',
      'the user denied this call, so it was not sent. Do not repeat it unless they ask you to.',
    );
  }
  if (stage && (!held || held.state === 'used')) return spent(request);
  if (held && held.expiresAt <= clock.now())
    return refuse(request, 'expired', 'nobody approved this call in time, so it was not sent.');

  // The client's answer only says whether to go on. It approves nothing.
  if (held && stage?.stage === 'link' && !(isRecord(response) && response.action === 'accept'))
    return pointToLink(context, request, held);
  if (held?.state === 'approved')
    return (await spendApproval(db, held.id, clock.now()))
      ? approved(context, request, held)
      : spent(request);
  if (held && stage?.stage === 'link') return { kind: 'wait', held };
  const allowed = stage ? undefined : await tryAllowances(context, call, args);
  if (allowed) return allowed;

  const shown = maskBody(entry.schemas, 'inputSchema', hideWebhookURLs(args));
  if (shown === undefined) {
    return refuse(
      request,
      'unsupported',
      "this tool needs approval, but its schema's secrets cannot be found, so the call cannot be shown to anyone. It was not sent.",
    );
  }
  const extras = readExtras(request);
  if (!held && Buffer.byteLength(extras) > MAX_EXTRAS_BYTES) {
    return refuse(
      request,
      'too_large',
      `this call needs approval, and its "_meta" and further params are over ${MAX_EXTRAS_BYTES} bytes, so it was not held. Send less of them.`,
    );
  }
  if (!held) {
    const opened = await holdCall(context, call, { binding, args, shown, extras });
    if (typeof opened === 'string') {
      const why =
        opened === 'too many'
          ? `${context.maxHeldCalls} calls already wait for approval (limits.waitingAsksPerGrant)`
          : 'the calls that already wait for approval leave no room (limits.requestBytesInFlight)';
      return refuse(
        request,
        'too_many_asks',
        `${why}, so this one was not held. Try again once they are decided.`,
      );
    }
    held = opened;
  }
  const verification = stage
    ? undefined
    : await buildVerification(context, grant, request.client, held, shown);
  if (verification)
    return toQuestion(
      context,
      call,
      { id: held.id, stage: 'device', challenge: verification.challenge },
      verification.question,
    );
  return askByURL(context, call, held) ?? pointToLink(context, request, held);
}

async function tryAllowances(
  context: GatewayContext,
  call: PendingCall,
  args: RawJSON,
): Promise<Approved | undefined> {
  const id = await findAllowance(context, call, args);
  return id === undefined
    ? undefined
    : { kind: 'approved', request: call.request, approvedBy: `allowance ${id}` };
}

async function holdCall(
  context: GatewayContext,
  { grant, entry, target, rule }: PendingCall,
  { binding, args, shown, extras }: { binding: string; args: RawJSON; shown: RawJSON; extras: RawJSON },
): ReturnType<typeof createHeldCall> {
  const { store, keyring, clock, output, maxHeldCalls, maxHeldBytes, notify } = context;
  const { server } = entry;
  const tool = toStoredName(entry);
  const proposal = proposeTerms(keyring, entry.source.config, args, shown);
  const values = {
    userId: grant.userID,
    grantId: grant.id,
    server,
    tool,
    binding,
    target,
    shown: keyring.sealer('ask').seal(shown),
    extras: sealExtras(keyring, extras),
    rule: rule ?? null,
    proposal: proposal ? sealTerms(keyring, proposal) : null,
  };
  const held = await createHeldCall(store.db, values, { now: clock.now(), maxHeldCalls, maxHeldBytes });
  if (typeof held === 'string') return held;
  const title = `${quote(grant.caller.name)} waits for approval to run ${describeTool(readStoredName(tool), quote)} on ${quote(server)}`;
  const link = linkTo(context, held);
  output.say(`gatehouse: ${title}: ${link ?? `see "gatehouse asks list"`}`);
  if (link) notify({ event: 'ask', title, link });
  return held;
}

function askByURL(context: GatewayContext, call: PendingCall, held: HeldCallRow): ApprovalResult | undefined {
  const message = `The call to ${describeTool(readStoredName(held.tool), quote)} on ${quote(held.server)} needs your approval.`;
  const params = { mode: 'url', message, url: linkTo(context, held) };
  if (findQuestionFault('elicitation/create', JSON.stringify(params), call.request.client.capabilities))
    return undefined;
  return toQuestion(context, call, { id: held.id, stage: 'link' }, { method: 'elicitation/create', params });
}

function toQuestion(
  context: GatewayContext,
  { grant, request, entry }: PendingCall,
  approval: ApprovalStage,
  question: object,
): ApprovalResult {
  const result = toMembers({ inputRequests: { [QUESTION_KEY]: question } });
  const state = { server: entry.server, round: 0, approval };
  return {
    kind: 'held',
    answer: sealContinuation(context, grant, request, state, { kind: 'input_required', result }),
  };
}

function pointToLink(context: GatewayContext, { method }: MCPRequest, held: HeldCallRow): ApprovalResult {
  const link = linkTo(context, held);
  const where = link ? `Give them this link: ${link}` : 'Tell them to look at "gatehouse asks list".';
  const advice = `the user must approve this call, and it has not been sent. ${where} \nOnce they have approved it, repeat the same call with exactly the same arguments.`;
  return { kind: 'held', answer: failure(method, 'approval_required', advice) };
}

function linkTo({ pagesOrigin }: GatewayContext, { id }: HeldCallRow): string | undefined {
  return pagesOrigin && `${pagesOrigin}/asks/${id}`;
}

function approved(
  { keyring }: GatewayContext,
  retry: MCPRequest,
  { id, extras }: HeldCallRow,
): ApprovalResult {
  const request = withExtras(retry, openExtras(keyring, extras));
  return { kind: 'approved', request, approvedBy: `approval ${id}`, stage: { id, stage: 'running' } };
}

function voided(request: MCPRequest): ApprovalResult {
  const message = 'its server has changed since this call was held, so it was not sent. Make it anew.';
  return refuse(request, 'expired', message);
}

function spent(request: MCPRequest): ApprovalResult {
  return refuse(request, 'expired', 'this approval has been used, and the call was not sent again.');
}

function refuse({ method }: MCPRequest, code: string, message: string): ApprovalResult {
  return { kind: 'refused', answer: failure(method, code, message) };
}
