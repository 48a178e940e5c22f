// Calls to a server of the 2026-07-28 revision.
import type { PastCallers } from '../../mcp/past-callers.js';
import { ERROR, eraOf, META } from '../../mcp/protocol.js';
import { findQuestionFault } from '../../mcp/questions.js';
import {
  isRawObject,
  type RawJSON,
  type ReadonlyMembers,
  readString,
  writeObject,
} from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import type { Clock } from '../../platform/clock.js';
import { type Call, transportFailure } from '../upstream.js';
import { type Calls, filterCapabilities, lostContinuation, takeMeta, toRefusal } from './calls.js';
import type { Incoming, Outcome, Peer } from './peer.js';
import { RecentCalls } from './recent-calls.js';
import type { StartedTasks } from './started-tasks.js';

interface ModernOptions {
  readonly peer: Peer;
  readonly clock: Clock;
  readonly callers: PastCallers;
  readonly tasks: StartedTasks;
  readonly ownMeta: ReadonlyMembers;
  readonly allowRoots: boolean;
  readonly hasLogging: boolean;
}

/** Calls to a 2026-07-28 server, which already has the inner form: a question is simply how a call ends. */
export class ModernCalls implements Calls {
  readonly #options: ModernOptions;
  readonly #calls: RecentCalls<{ call: Call }>;

  constructor(options: ModernOptions) {
    this.#options = options;
    this.#calls = new RecentCalls(options.clock, options.callers);
  }

  get isBusy(): boolean {
    return this.#calls.size > 0;
  }

  call(call: Call): Promise<Outcome> {
    const { peer, ownMeta, allowRoots, hasLogging } = this.#options;
    const { method, client, logLevel, onProgress, cancellation, inputErrors } = call.request;
    if (call.resumes !== undefined) return Promise.resolve(lostContinuation());
    if (inputErrors?.size)
      return Promise.resolve(
        transportFailure('declined', "the client answered the server's question with an error"),
      );

    const params = allowRoots ? call.request.params : withoutRoots(call.request.params);
    const capabilities = filterCapabilities(
      client.capabilities,
      allowRoots,
      eraOf(client.version) === 'modern',
    );
    const meta = new Map([...call.request.meta, ...ownMeta]).set(META.capabilities, capabilities);
    if (client.info) meta.set(META.clientInfo, client.info);
    if (logLevel && hasLogging) meta.set(META.logLevel, `"${logLevel}"`);
    return new Promise((resolve) => {
      const id = peer.start({ method, params, meta, onProgress, mirrored: call.mirrored }, (outcome) => {
        this.#calls.remove(id, outcome);
        this.#options.tasks.note(call, outcome);
        // A task's questions come in a result that is complete.
        const asks =
          outcome.kind === 'input_required' ||
          (outcome.kind === 'complete' && outcome.result.get('inputRequests')?.includes('"') === true);
        resolve((asks && checkQuestions(outcome.result, capabilities)) || outcome);
      });
      this.#calls.add(id, { call });
      cancellation.onCancel((reason) => peer.cancel(id, reason));
    });
  }

  receive({ id, method, params, related }: Incoming): void {
    if (id !== undefined)
      this.#options.peer.refuse(id, ERROR.methodNotFound, 'A 2026-07-28 server sends no requests.');
    else if (method === 'notifications/message') {
      const named = takeMeta(params, META.relatedRequest);
      this.#calls.deliverLog(params, related ?? (named === undefined ? undefined : Number(named)));
    }
  }

  // A modern call holds nothing here between its rounds.
  isParked = (): boolean => false;
  release(): void {}
  close(): void {}
}

/** A server that keeps no state cannot tell that it never asked for the roots that a client sends it. */
function withoutRoots(params: ReadonlyMembers): ReadonlyMembers {
  const responses = params.get('inputResponses');
  if (responses === undefined) return params;
  const kept = [...splitObject(responses)].filter(
    ([, response]) => ![...splitObject(response).keys()].some((key) => key.toUpperCase() === 'ROOTS'),
  );
  return new Map(params).set('inputResponses', writeObject(new Map(kept)));
}

/** The refusal to give in place of these questions, if any of them must not be put. */
function checkQuestions(result: ReadonlyMembers, capabilities: RawJSON): Outcome | undefined {
  const requests = result.get('inputRequests') ?? '{}';
  const state = result.get('requestState');
  const questions = isRawObject(requests) ? [...splitObject(requests).values()] : undefined;
  if (!questions?.every(isRawObject) || (state === undefined ? questions.length === 0 : state[0] !== '"')) {
    return transportFailure('bad_reply', "the server's request for input is malformed");
  }
  for (const raw of questions) {
    const question = splitObject(raw);
    const fault = findQuestionFault(
      readString(question.get('method')) ?? '',
      question.get('params'),
      capabilities,
    );
    if (fault) return toRefusal(fault);
  }
  return undefined;
}
