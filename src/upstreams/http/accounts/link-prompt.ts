// The prompt that asks a user to link their account, and the reading of their reply.
import { findQuestionFault } from '../../../mcp/questions.js';
import { isRecord, type RawJSON, readString, readValue, toMembers } from '../../../mcp/raw-json.js';
import { type Answer, failure, type MCPRequest } from '../../../mcp/request.js';
import { quote } from '../../../platform/text.js';
import type { Call } from '../../upstream.js';
import { authCommand } from '../oauth/registration.js';

/** The round in which a call comes back from asking its user to link. */
interface LinkRound {
  /** The link that the server had refused, if there was one. */
  readonly refusedID: string | undefined;
  readonly isAccepted: boolean;
}

interface LinkRequest {
  readonly server: string;
  /** This is undefined for a gateway that serves no pages. */
  readonly page: string | undefined;
  readonly refusedID: string | undefined;
  /** Only a call's first round may ask. Going on from a later one would start the call again. */
  readonly mayAsk: boolean;
}

const KEY = 'gatehouse_link';
const STATE = 'gatehouse-link:';

/** A URL elicitation where the client takes one, and otherwise an error that has the link. */
export function askToLink({ method, client }: MCPRequest, request: LinkRequest): Answer {
  const { server, page, refusedID = '', mayAsk } = request;
  const params = { mode: 'url', message: `Link your own account at ${quote(server)} to go on.`, url: page };
  if (mayAsk && !findQuestionFault('elicitation/create', JSON.stringify(params), client.capabilities)) {
    const inputRequests = { [KEY]: { method: 'elicitation/create', params } };
    return { kind: 'input_required', result: toMembers({ inputRequests, requestState: STATE + refusedID }) };
  }
  const how = page ? `Give them this link: ${page}` : `Tell them to run ${authCommand(server)}.`;
  return failure(
    method,
    'sign_in_required',
    `the user must link their own account at server ${quote(server)}. ${how} \nOnce they have, list the tools again and repeat the call.`,
  );
}

export function readLinkRound({ params }: MCPRequest, rawState: RawJSON | undefined): LinkRound | undefined {
  const state = readString(rawState);
  if (!state?.startsWith(STATE)) return undefined;
  const responses = readValue(params.get('inputResponses'));
  const response = isRecord(responses) ? responses[KEY] : undefined;
  return {
    refusedID: state.slice(STATE.length) || undefined,
    isAccepted: isRecord(response) && response.action === 'accept',
  };
}

/** To the server, which never asked that question, this is the call's first round. */
export function withoutLinkRound(call: Call): Call {
  const { inputErrors: _, ...request } = call.request;
  const params = new Map(request.params);
  params.delete('requestState');
  params.delete('inputResponses');
  return { ...call, request: { ...request, params } };
}
