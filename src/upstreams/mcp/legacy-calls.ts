// Calls to a server of an older revision, and the routing of its questions to the right caller.

import { LRUCache } from 'lru-cache';
import type { PastCallers } from '../../mcp/past-callers.js';
import { ERROR, eraOf } from '../../mcp/protocol.js';
import { findQuestionFault, type QuestionFault } from '../../mcp/questions.js';
import { isRecord, type RawJSON, readString, readValue } from '../../mcp/raw-json.js';
import { INPUT_MS, type MCPRequest } from '../../mcp/request.js';
import { readRelatedTask } from '../../mcp/tasks.js';
import type { Clock, Timer } from '../../platform/clock.js';
import { type Call, transportFailure } from '../upstream.js';
import { type Calls, filterCapabilities, lostContinuation, toRefusal } from './calls.js';
import { type GivenRoots, readRoots } from './given-roots.js';
import { type CallHost, ParkableCall, type Question } from './parkable-call.js';
import type { Incoming, Outcome, Peer } from './peer.js';
import { RecentCalls } from './recent-calls.js';
import type { StartedTask, StartedTasks } from './started-tasks.js';

interface LegacyOptions {
  readonly peer: Peer;
  readonly clock: Clock;
  readonly callers: PastCallers;
  readonly tasks: StartedTasks;
  /** Only a connection that serves one grant alone has these. */
  readonly roots: GivenRoots | undefined;
  warn(problem: string): void;
}

const PARKED_PER_GRANT = 256;
const WAITING_QUESTIONS = 64;
const AMBIGUOUS =
  'several users have used this server or calls of several grants are open, and the question does not say whose it is. Set "isolation": "grant" for this server in Gatehouse';

export class LegacyCalls implements Calls {
  readonly #options: LegacyOptions;
  readonly #host: CallHost;
  readonly #sent: RecentCalls<ParkableCall>;
  readonly #parked = new Map<string, { entry: ParkableCall; expiry: Timer }>();
  /** Whom to tell that a URL elicitation is complete, which may be long after the call. Each keeps its request in memory. */
  readonly #elicited = new LRUCache<string, MCPRequest['notify']>({ max: 256, maxSize: 16 * 1024 * 1024 });
  /** Calls in flight may still be answered then, but a retry would go to the next connection. */
  #isClosed = false;

  constructor(options: LegacyOptions) {
    this.#options = options;
    this.#sent = new RecentCalls(options.clock, options.callers);
    this.#host = {
      peer: options.peer,
      clock: options.clock,
      send: (entry) => this.#send(entry),
      onRoots: (answer) => options.roots?.set(readRoots(answer)),
      park: (token, entry) => this.#park(token, entry),
      unpark: (token) => this.#unpark(token),
    };
  }

  get isBusy(): boolean {
    return this.#sent.size > 0 || this.#parked.size > 0;
  }

  call(call: Call): Promise<Outcome> {
    const { params } = call.request;
    if (call.resumes !== undefined)
      return this.#unpark(call.resumes)?.runRound(call) ?? Promise.resolve(lostContinuation());
    if (params.has('inputResponses') || params.has('requestState'))
      return Promise.resolve(lostContinuation());
    if (this.#parked.size >= PARKED_PER_GRANT && this.#findParked(call.grantID).length >= PARKED_PER_GRANT) {
      return Promise.resolve(
        transportFailure('unavailable', `${PARKED_PER_GRANT} calls of this grant already wait for input`),
      );
    }
    return new ParkableCall(this.#host, call).runRound(call);
  }

  receive({ id, method, params, rawParams, related }: Incoming): void {
    if (id !== undefined) this.#route({ id, method, params: rawParams }, id, related);
    else if (method === 'notifications/message') this.#sent.deliverLog(params, related);
    else if (method === 'notifications/cancelled') {
      const questionID = params.get('requestId') ?? '';
      for (const entry of this.#sent.values()) entry.withdraw(questionID);
    } else if (method === 'notifications/elicitation/complete') {
      const key = readString(params.get('elicitationId')) ?? '';
      this.#elicited.get(key)?.(method, params);
      this.#elicited.delete(key);
    }
  }

  isParked(token: string | undefined): boolean {
    return token !== undefined && this.#parked.has(token);
  }

  release(grantID: string): void {
    for (const token of this.#findParked(grantID)) this.#unpark(token)?.cancel('the grant was revoked');
  }

  close(): void {
    this.#isClosed = true;
    for (const token of [...this.#parked.keys()]) this.#unpark(token)?.cancel('the connection ended');
  }

  #send(entry: ParkableCall): number {
    const { method, params, meta, onProgress } = entry.call.request;
    const own = params.has('inputResponses')
      ? new Map([...params].filter(([key]) => key !== 'inputResponses'))
      : params;
    const relayProgress: typeof onProgress =
      onProgress && ((progress) => entry.call.request.onProgress?.(progress));
    const id = this.#options.peer.start(
      { method, params: own, meta, onProgress: relayProgress },
      (outcome) => {
        this.#sent.remove(id, outcome);
        this.#options.tasks.note(entry.call, outcome);
        if (outcome.kind === 'error') this.#finishWithError(entry, outcome);
        else
          entry.finish(
            outcome.kind === 'input_required'
              ? transportFailure('bad_reply', 'a legacy server cannot ask for input in a result')
              : outcome,
          );
      },
    );
    this.#sent.add(id, entry);
    const early = method === 'tasks/result' ? this.#options.tasks.findFor(entry.call)?.questions : undefined;
    for (const question of early?.splice(0) ?? []) this.#route(question, question.id ?? '', id);
    return id;
  }

  #finishWithError(entry: ParkableCall, outcome: { kind: 'error'; error: RawJSON }): void {
    const urls = readRequiredURLs(outcome.error);
    for (const question of urls) this.#rememberElicitation(question, entry.call);
    if (eraOf(entry.call.request.client.version) === 'legacy') {
      entry.finish(outcome);
      return;
    }
    // The modern era has no such error, and says which capability was missing instead of failing vaguely.
    const fault =
      urls.length > 0
        ? urls.map((question) => this.#findFault(question, entry.call)).find(Boolean)
        : entry.refused;
    if (fault) entry.finish(toRefusal(fault));
    else if (urls.length > 0) entry.askThenResend(urls);
    else entry.finish(outcome);
  }

  #route(question: Question, id: RawJSON, related: number | undefined): void {
    const { peer, tasks, roots, warn } = this.#options;
    const open = this.#sent.size + tasks.listRunning().length;
    if (question.method === 'roots/list' && roots?.take(peer, id, open)) return;
    const task = related === undefined ? tasks.find(readRelatedTask(question.params)) : undefined;
    const candidates = this.#isClosed ? [] : this.#findCandidates(related, task);
    // A parked call may have been abandoned, and would hold this question up for good.
    const running = candidates?.filter(({ isParked }) => !isParked);
    const owners = (running?.length ? running : candidates)?.toSorted(
      (a, b) => Math.sign(a.waitingQuestions) - Math.sign(b.waitingQuestions),
    );
    const faults = owners?.map(({ call }) => this.#findFault(question, call)) ?? [];
    const owner = owners?.[faults.indexOf(undefined)];
    const [fault] = faults;
    if (owner && owner.waitingQuestions < WAITING_QUESTIONS) {
      this.#rememberElicitation(question, owner.call);
      owner.ask(question);
    } else if (!owners) {
      warn(`had a question refused: ${AMBIGUOUS}`);
      peer.refuse(id, ERROR.invalidRequest, `Not asked, because ${AMBIGUOUS}.`);
    } else if (fault) {
      if (fault.kind === 'unadvertised') for (const entry of owners) entry.refused = fault;
      peer.refuse(
        id,
        fault.kind === 'malformed' ? ERROR.invalidParams : ERROR.methodNotFound,
        `Not asked, because ${fault.reason}.`,
      );
    } else if (task && task.questions.length < WAITING_QUESTIONS) {
      task.questions.push(question);
    } else {
      peer.refuse(id, ERROR.invalidRequest, 'Not asked, because no open call can take it.');
    }
  }

  /** Finds the calls that a question may belong to, or nothing if a guess could reach the wrong user or grant. */
  #findCandidates(related: number | undefined, task: StartedTask | undefined): ParkableCall[] | undefined {
    const { tasks } = this.#options;
    if (!task) return this.#sent.findOwners(related, tasks.listRunning());
    return [...this.#sent.values()].filter(
      ({ call }) => call.request.method === 'tasks/result' && tasks.findFor(call) === task,
    );
  }

  #findFault({ method, params }: Question, { request }: Call): QuestionFault | undefined {
    return findQuestionFault(
      method,
      params,
      filterCapabilities(request.client.capabilities, this.#options.roots !== undefined),
    );
  }

  #rememberElicitation({ params }: Question, { request }: Call): void {
    const { elicitationId } = readValue(params ?? '{}') as Record<string, unknown>;
    const isLegacy = eraOf(request.client.version) === 'legacy';
    if (typeof elicitationId === 'string' && isLegacy)
      this.#elicited.set(elicitationId, request.notify, { size: request.bodyLength || 1 });
  }

  #park(token: string, entry: ParkableCall): void {
    const expiry = this.#options.clock.after(INPUT_MS, () =>
      this.#unpark(token)?.cancel('nobody answered in time'),
    );
    this.#parked.set(token, { entry, expiry });
  }

  /** A token works once, so that racing retries continue a call once. */
  #unpark(token: string): ParkableCall | undefined {
    const parked = this.#parked.get(token);
    this.#parked.delete(token);
    parked?.expiry.stop();
    return parked?.entry;
  }

  #findParked(grantID: string): string[] {
    return [...this.#parked].flatMap(([token, { entry }]) => (entry.call.grantID === grantID ? [token] : []));
  }
}

function readRequiredURLs(error: RawJSON): Question[] {
  const { code, data } = JSON.parse(error);
  if (code !== ERROR.urlElicitationRequired || !Array.isArray(data?.elicitations)) return [];
  const elicitations: unknown[] = data.elicitations.slice(0, WAITING_QUESTIONS);
  return elicitations
    .filter(isRecord)
    .map((params) => ({ id: undefined, method: 'elicitation/create', params: JSON.stringify(params) }));
}
