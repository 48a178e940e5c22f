// The approval step of a call: it holds the call, sends the person to decide it, and lets it through once.
import type { Grant } from '../../access/grants/grant.js';
import { permits } from '../../access/grants/rules.js';
import { hideWebhookURLs, maskBody } from '../../audit/masking.js';
import { findQuestionFault } from '../../mcp/questions.js';
import { isRecord, type RawJSON, readValue, toMembers } from '../../mcp/raw-json.js';
import { type Answer, failure, type InputRequired, type MCPRequest } from '../../mcp/request.js';
import { within } from '../../platform/clock.js';
import { quote } from '../../platform/text.js';
import type { CatalogEntry } from '../catalog/entries.js';
import type { GatewayContext } from '../context.js';
import type { Continuation } from '../continuations.js';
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
  hasStandingApproval,
  spendApproval,
} from './held-calls.js';

/** Where a held call stands between its rounds. It travels in the sealed `requestState`. */
export type ApprovalStage =
  | { readonly id: string; readonly stage: 'device'; readonly challenge: string }
  | { readonly id: string; readonly stage: 'link' }
  /** Approved and sent; the rounds are now the upstream's. */
  | { readonly id: string; readonly stage: 'running' };

export type ApprovalResult =
  /** The call may be sent now, under an allowance. */
  | { readonly kind: 'allowed' }
  /** The same under an approval. `request` is the call as it was shown. */
  | { readonly kind: 'approved'; readonly ask: ApprovalStage; readonly request: MCPRequest }
  /** The client is asked to get the approval. */
  | { readonly kind: 'question'; readonly ask: ApprovalStage; readonly question: InputRequired }
  /** It was decided while it waited, during which anything may have changed, so it takes the path again. */
  | { readonly kind: 'decided' }
  | { readonly kind: 'answer'; readonly answer: Answer; readonly isHeld: boolean };

export interface PendingCall {
  readonly grant: Grant;
  readonly entry: CatalogEntry;
  readonly request: MCPRequest;
  readonly earlier: Pick<Continuation, 'ask' | 'round' | 'parked'> | undefined;
}

const QUESTION_KEY = 'gatehouse_approval';

/** Under the 60 s after which many clients give a call up, so that the model hears of the link instead. */
const WAIT_MS = 50_000;

export function mayBeHeld({ grant, entry, request, earlier }: PendingCall): boolean {
  if (earlier?.ask) return true;
  // A parked call is already running and goes on once. Any other round sends the call again, as often as asked.
  if (earlier?.parked !== undefined) return false;
  return (
    (request.method === 'tools/call' || request.method === 'prompts/get') &&
    (entry.asks || (grant.askRules.length > 0 && permits(grant.askRules, entry.claimed)))
  );
}

/** Holds a call until its user has approved exactly these arguments, and lets it through once. */
export async function seekApproval(context: GatewayContext, held: PendingCall): Promise<ApprovalResult> {
  const { store, keyring, clock } = context;
  const { entry, request, earlier } = held;
  const call = { ...held, target: digestTarget(keyring, entry.source.config) };
  if (earlier?.ask?.stage === 'running') {
    const ask = await findHeldCall(store.db, earlier.ask.id);
    if (ask && ask.target !== call.target) return voided(request);
    return ask && (await claimRound(store.db, ask.id, earlier.round))
      ? approved(context, request, ask)
      : spent(request);
  }
  if (earlier && !earlier.ask) {
    return (await hasStandingApproval(store.db, call, clock.now()))
      ? { kind: 'allowed' }
      : refuse(request, 'expired', 'this call now needs approval, so it was not continued. Make it anew.');
  }

  const args = request.params.get('arguments') ?? '{}';
  const binding = bindCall(keyring, call, args);
  const step = await store.withLock(`ask:${binding}`, () => takeStep(context, call, args, binding));
  if (step.kind !== 'wait') return step;

  const { id, expiresAt } = step.ask;
  let stopListening = (): void => {};
  const ended = new Promise<unknown>((resolve) => {
    stopListening = store.subscribe('ask-decided', (decided) => decided === id && resolve(true));
    request.cancellation.onCancel(() => resolve(false));
  });
  const wasDecided = await findHeldCall(store.db, id)
    .then(
      (ask) => ask?.state !== 'waiting' || within(clock, Math.min(WAIT_MS, expiresAt - clock.now()), ended),
    )
    .finally(stopListening);
  if (request.cancellation.cancelled) return { kind: 'answer', answer: { kind: 'cancelled' }, isHeld: false };
  return wasDecided || expiresAt <= clock.now()
    ? { kind: 'decided' }
    : pointToLink(context, request, step.ask);
}

async function takeStep(
  context: GatewayContext,
  call: PendingCall & CallScope,
  args: RawJSON,
  binding: string,
): Promise<ApprovalResult | { kind: 'wait'; ask: HeldCallRow }> {
  const { store, clock } = context;
  const { db } = store;
  const { grant, entry, request, earlier } = call;
  const stage = earlier?.ask;
  const responses = readValue(request.params.get('inputResponses'));
  const response = stage && isRecord(responses) ? responses[QUESTION_KEY] : undefined;

  let ask = await (stage ? findHeldCall(db, stage.id) : findOpenHeldCall(db, call, binding, clock.now()));
  if (ask && ask.target !== call.target) return voided(request);
  if (ask?.state === 'waiting' && stage?.stage === 'device') {
    await judgeVerification(context, grant, ask, stage.challenge, response);
    ask = await findHeldCall(db, ask.id);
  }
  if (ask?.state === 'denied') {
    await claimRound(db, ask.id, 1);
    return refuse(
      request,
      'denied',
      'the user denied this call, so it was not sent. Do not repeat it unless they ask you to.',
    );
  }
  if (stage && (!ask || ask.state === 'used')) return spent(request);
  if (ask && ask.expiresAt <= clock.now())
    return refuse(request, 'expired', 'nobody approved this call in time, so it was not sent.');

  // The client's answer only says whether to go on. It approves nothing.
  if (ask && stage?.stage === 'link' && !(isRecord(response) && response.action === 'accept'))
    return pointToLink(context, request, ask);
  if (ask?.state === 'approved')
    return (await spendApproval(db, ask.id, clock.now())) ? approved(context, request, ask) : spent(request);
  if (ask && stage?.stage === 'link') return { kind: 'wait', ask };
  if (!stage && (await hasStandingApproval(db, call, clock.now()))) return { kind: 'allowed' };

  const shown = maskBody(entry.schemas, 'inputSchema', hideWebhookURLs(args));
  if (shown === undefined) {
    return refuse(
      request,
      'unsupported',
      "this tool needs approval, but its schema's secrets cannot be found, so the call cannot be shown to anyone. It was not sent.",
    );
  }
  const extras = readExtras(request);
  if (!ask && Buffer.byteLength(extras) > MAX_EXTRAS_BYTES) {
    return refuse(
      request,
      'too_large',
      `this call needs approval, and its "_meta" and further params are over ${MAX_EXTRAS_BYTES} bytes, so it was not held. Send less of them.`,
    );
  }
  if (!ask) {
    const opened = await holdCall(context, call, { binding, shown, extras });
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
    ask = opened;
  }
  const verification = stage
    ? undefined
    : await buildVerification(context, grant, request.client, ask, shown);
  if (verification)
    return toQuestion(
      { id: ask.id, stage: 'device', challenge: verification.challenge },
      verification.question,
    );
  return askByURL(context, request, ask) ?? pointToLink(context, request, ask);
}

async function holdCall(
  context: GatewayContext,
  { grant, entry, target }: CallScope,
  { binding, shown, extras }: { binding: string; shown: RawJSON; extras: RawJSON },
): ReturnType<typeof createHeldCall> {
  const { store, keyring, clock, output, maxHeldCalls: maxAsks, maxHeldBytes, notify } = context;
  const { server } = entry;
  const tool = toStoredName(entry);
  const values = {
    userId: grant.userID,
    grantId: grant.id,
    server,
    tool,
    binding,
    target,
    shown: keyring.sealer('ask').seal(shown),
    extras: sealExtras(keyring, extras),
  };
  const ask = await createHeldCall(store.db, values, { now: clock.now(), maxAsks, maxBytes: maxHeldBytes });
  if (typeof ask === 'string') return ask;
  const title = `${quote(grant.caller.name)} waits for approval to run ${describeTool(readStoredName(tool), quote)} on ${quote(server)}`;
  const link = linkTo(context, ask);
  output.say(`gatehouse: ${title}: ${link ?? `see "gatehouse asks list"`}`);
  if (link) notify({ event: 'ask', title, link });
  return ask;
}

function askByURL(
  context: GatewayContext,
  { client }: MCPRequest,
  ask: HeldCallRow,
): ApprovalResult | undefined {
  const message = `The call to ${describeTool(readStoredName(ask.tool), quote)} on ${quote(ask.server)} needs your approval.`;
  const params = { mode: 'url', message, url: linkTo(context, ask) };
  if (findQuestionFault('elicitation/create', JSON.stringify(params), client.capabilities)) return undefined;
  return toQuestion({ id: ask.id, stage: 'link' }, { method: 'elicitation/create', params });
}

function toQuestion(ask: ApprovalStage, question: object): ApprovalResult {
  return {
    kind: 'question',
    ask,
    question: { kind: 'input_required', result: toMembers({ inputRequests: { [QUESTION_KEY]: question } }) },
  };
}

function pointToLink(context: GatewayContext, { method }: MCPRequest, ask: HeldCallRow): ApprovalResult {
  const link = linkTo(context, ask);
  const where = link ? `Give them this link: ${link}` : 'Tell them to look at "gatehouse asks list".';
  const advice = `the user must approve this call, and it has not been sent. ${where} \nOnce they have approved it, repeat the same call with exactly the same arguments.`;
  return { kind: 'answer', answer: failure(method, 'approval_required', advice), isHeld: true };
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
  return { kind: 'approved', ask: { id, stage: 'running' }, request };
}

function voided(request: MCPRequest): ApprovalResult {
  const message = 'its server has changed since this call was held, so it was not sent. Make it anew.';
  return refuse(request, 'expired', message);
}

function spent(request: MCPRequest): ApprovalResult {
  return refuse(request, 'expired', 'this approval has been used, and the call was not sent again.');
}

function refuse({ method }: MCPRequest, code: string, message: string): ApprovalResult {
  return { kind: 'answer', answer: failure(method, code, message), isHeld: false };
}
