// A server's questions reach a legacy client as requests on the call's stream. This module sends them, and repeats
// the call with the answers.
import type { Route } from '../gateway/gateway.js';
import {
  isRawObject,
  type Members,
  type RawJSON,
  type ReadonlyMembers,
  readString,
  writeObject,
} from '../mcp/raw-json.js';
import { type Answer, failure, INPUT_MS, type InputRequired, type MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { writeNotification } from '../mcp/write-message.js';
import { within } from '../platform/clock.js';
import { type MCPEndpoint, onHangUp, type RequestContext } from './context.js';

/** A server may send a state and no question, to shed load. */
const RETRY_MS = 200;

/** For a legacy client, does what a modern one does itself: puts each round's questions to it, and retries. */
export async function answerQuestions(
  endpoint: MCPEndpoint,
  context: RequestContext,
  route: Route,
  request: MCPRequest,
  first: InputRequired,
): Promise<Answer> {
  const { method, cancellation } = request;
  let isAsking = false;
  // Without its stream, the client can neither be asked nor hear how the call ended.
  onHangUp(context, () => isAsking && cancellation.cancel('the client hung up'));
  const cancelled = new Promise<unknown>((resolve) => cancellation.onCancel(resolve));

  for (let answer: Answer = first; ; ) {
    if (answer.kind !== 'input_required') return answer;
    isAsking = true;
    const replies = await sendQuestions(endpoint, context, answer, cancelled);
    isAsking = false;
    if (cancellation.cancelled) return { kind: 'cancelled' };
    if (!replies) {
      cancellation.cancel('the client gave no answer');
      return failure(
        method,
        'timeout',
        "the client did not answer the server's question, so the call was cancelled.",
      );
    }
    const params = new Map(request.params).set('requestState', answer.result.get('requestState') ?? '""');
    if (replies.results.size > 0) params.set('inputResponses', writeObject(replies.results));
    answer = await route(context.grant, {
      ...request,
      params,
      isOwnRetry: true,
      inputErrors: replies.errors,
    });
  }
}

/** Resolves to undefined if the client could not be asked, or took too long. */
async function sendQuestions(
  { messageRouter: { questions: openQuestions }, clock }: MCPEndpoint,
  { grant, reply }: RequestContext,
  { result, withdrawn }: InputRequired,
  cancelled: Promise<unknown>,
): Promise<{ results: Members; errors: Members } | undefined> {
  const replies = { results: new Map(), errors: new Map() };
  const ids: RawJSON[] = [];
  let wereSent = true;
  const answered = [...splitObject(result.get('inputRequests') ?? '{}')].map(
    ([key, question]) =>
      new Promise((resolve) => {
        const id = openQuestions.open(grant.id, (envelope) => {
          const given = envelope.get('result');
          if (isRawObject(given)) resolve(replies.results.set(key, given));
          else resolve(replies.errors.set(key, readError(envelope)));
        });
        ids.push(id);
        wereSent &&= reply.send(writeQuestion(id, splitObject(question)));
      }),
  );
  if (ids.length === 0) await within(clock, RETRY_MS, cancelled);

  const ended =
    wereSent &&
    (await within(
      clock,
      INPUT_MS,
      Promise.race([Promise.all(answered), cancelled, withdrawn ?? cancelled]).then(() => true),
    ));
  for (const id of ids) {
    if (openQuestions.close(id))
      reply.send(writeNotification('notifications/cancelled', new Map([['requestId', id]])));
  }
  return ended ? replies : undefined;
}

function writeQuestion(id: RawJSON, question: Members): string {
  const params = splitObject(question.get('params') ?? '{}');
  // The legacy era requires an id on a URL elicitation, and the modern one has none.
  if (readString(params.get('mode')) === 'url' && !params.has('elicitationId'))
    params.set('elicitationId', id);
  return `{"jsonrpc":"2.0","id":${id},"method":${question.get('method')},"params":${writeObject(params)}}`;
}

function readError(envelope: ReadonlyMembers): RawJSON {
  const error = envelope.get('error');
  return error !== undefined && isRawObject(error)
    ? error
    : '{"code":-32603,"message":"The client\'s answer is malformed."}';
}
