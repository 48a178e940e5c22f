// The calls that are made with a user's own account, or that first ask the user to link one.
import { type RawJSON, toMembers } from '../../../mcp/raw-json.js';
import { type Answer, failure, type MCPRequest } from '../../../mcp/request.js';
import { quote } from '../../../platform/text.js';
import {
  type Call,
  type Connection,
  type Requester,
  type TransportFailure,
  unsentFailure,
} from '../../upstream.js';
import { LINK_TOOL } from '../../user-accounts.js';
import { askToLink, readLinkRound, withoutLinkRound } from './link-prompt.js';
import type { Linked, UserAccount } from './user-account.js';

/** What a grant's call needs in order to use its user's account. */
export interface AccountContext {
  readonly server: string;
  readonly account: UserAccount;
  readonly requester: Requester;
  page(): string | undefined;
}

/** The link under which a connection was attempted, and the connection if that worked. */
interface AccountConnection {
  readonly linked: Linked | undefined;
  readonly connection: Connection | undefined;
}

/** This is under the 60 s after which many clients give a call up, so that the model hears of the link instead. */
const WAIT_MS = 50_000;

export async function dial({ account: { linked }, requester }: AccountContext): Promise<AccountConnection> {
  return { linked, connection: await linked?.upstream.connect(requester) };
}

/** Sends a call under its user's link, or asks them for one. */
export async function sendAsUser(
  context: AccountContext,
  dialled: AccountConnection,
  call: Call,
): Promise<Answer | TransportFailure> {
  const { request } = call;
  const { linked, connection } = dialled;
  const { server, account } = context;
  const state = request.params.get('requestState');
  const round = readLinkRound(request, state);
  const isFirst = state === undefined && call.resumes === undefined && !request.params.has('inputResponses');
  const isLinkTool = request.method === 'tools/call' && call.name === LINK_TOOL;

  if (connection && linked && linked === account.linked && linked.id !== round?.refusedID && !isLinkTool) {
    const sending = connection.call(round ? withoutLinkRound(call) : call);
    linked.calls.add(sending);
    const outcome = await sending;
    linked.calls.delete(sending);
    if (outcome.kind !== 'lost' || outcome.code !== 'sign_in_required') return outcome;
    return askToLink(request, { server, page: context.page(), refusedID: linked.id, mayAsk: isFirst });
  }

  const refusal = await requireLinkedAccount(context, request, { state, isFirst }, dialled);
  if (refusal) return refusal;
  if (isLinkTool) {
    const text = `The user's account at server ${quote(server)} is linked. List the tools again to see its own.`;
    return { kind: 'complete', result: toMembers({ content: [{ type: 'text', text }] }) };
  }
  // It takes the call path again, because the new account's lists decide what the grant covers.
  const reason = 'the account was linked anew, and the call was not sent';
  return { ...unsentFailure(reason), resend: { call, needs: [] } };
}

/** Returns the answer that replaces the call, or undefined if the link works. It waits for a user who is linking. */
export async function requireLinkedAccount(
  context: AccountContext,
  request: MCPRequest,
  { state, isFirst }: { readonly state: RawJSON | undefined; readonly isFirst: boolean },
  earlier?: AccountConnection,
): Promise<Answer | undefined> {
  const { server, account } = context;
  const { method, cancellation } = request;
  const round = readLinkRound(request, state);
  if (round?.isAccepted) await account.awaitLink(round.refusedID, WAIT_MS, cancellation);
  if (cancellation.cancelled) return { kind: 'cancelled' };

  const { linked, connection } = earlier && earlier.linked === account.linked ? earlier : await dial(context);
  const isRefused = linked?.id === round?.refusedID || (!connection && linked?.upstream.wasRefused);
  if (!linked || !account.linked || isRefused) {
    const mayAsk = isFirst && method !== 'completion/complete';
    return askToLink(request, { server, page: context.page(), refusedID: linked?.id, mayAsk });
  }
  if (connection) return undefined;
  const what = `server ${quote(server)} cannot be reached with the user's account, so this call was not sent`;
  return failure(method, 'unavailable', `${what}. The gateway's log says why.`);
}
