import { type RawJSON, toMembers } from '../../../mcp/raw-json.js';
import { type Answer, failure, type MCPRequest } from '../../../mcp/request.js';
import { quote } from '../../../platform/text.js';
import { type Asker, type Call, type Connection, type Lost, lost } from '../../upstream.js';
import { LINK_TOOL } from '../../user-accounts.js';
import { askToLink, readLinkRound, withoutLinkRound } from './link-round.js';
import type { Linked, UserAccount } from './user-account.js';

/** One grant's way to its user's account. */
export interface Passage {
  readonly server: string;
  readonly account: UserAccount;
  readonly asker: Asker;
  page(): string | undefined;
}

/** What came of connecting under one link. */
export interface Dialled {
  readonly linked: Linked | undefined;
  readonly connection: Connection | undefined;
}

/** Under the 60 s after which many clients give a call up, so that the model hears of the link instead. */
const WAIT_MS = 50_000;

export async function dial({ account: { linked }, asker }: Passage): Promise<Dialled> {
  return { linked, connection: await linked?.upstream.connect(asker) };
}

/** Sends a call under its user's link, or asks them for one. */
export async function sendAsUser(passage: Passage, dialled: Dialled, call: Call): Promise<Answer | Lost> {
  const { request } = call;
  const { linked, connection } = dialled;
  const { server, account } = passage;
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
    return askToLink(request, { server, page: passage.page(), refusedID: linked.id, mayAsk: isFirst });
  }

  const obstacle = await findObstacle(passage, request, { state, isFirst }, dialled);
  if (obstacle) return obstacle;
  if (isLinkTool) {
    const text = `The user's account at server ${quote(server)} is linked. List the tools again to see its own.`;
    return { kind: 'complete', result: toMembers({ content: [{ type: 'text', text }] }) };
  }
  // It takes the call path again, because the new account's lists decide what the grant covers.
  const reason = 'the account was linked anew, and the call was not sent';
  return { ...lost('unavailable', reason), unsent: true, resend: { call, needs: [] } };
}

/** Undefined once the grant has a connection under a link that works. Waits for a user who has gone to link. */
export async function findObstacle(
  passage: Passage,
  request: MCPRequest,
  { state, isFirst }: { readonly state: RawJSON | undefined; readonly isFirst: boolean },
  earlier?: Dialled,
): Promise<Answer | undefined> {
  const { server, account } = passage;
  const { method, cancellation } = request;
  const round = readLinkRound(request, state);
  if (round?.isAccepted) await account.awaitLink(round.refusedID, WAIT_MS, cancellation);
  if (cancellation.cancelled) return { kind: 'cancelled' };

  const { linked, connection } = earlier && earlier.linked === account.linked ? earlier : await dial(passage);
  const isRefused = linked?.id === round?.refusedID || (!connection && linked?.upstream.wasRefused);
  if (!linked || !account.linked || isRefused) {
    const mayAsk = isFirst && method !== 'completion/complete';
    return askToLink(request, { server, page: passage.page(), refusedID: linked?.id, mayAsk });
  }
  if (connection) return undefined;
  const what = `server ${quote(server)} cannot be reached with the user's account, so this call was not sent`;
  return failure(method, 'unavailable', `${what}. The gateway's log says why.`);
}
