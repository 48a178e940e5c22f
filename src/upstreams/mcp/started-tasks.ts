// The record of the tasks that were started on one connection, and of whose they are.
import { type ReadonlyMembers, readString } from '../../mcp/raw-json.js';
import { findStartedTask, isTaskMethod, readTaskEnding } from '../../mcp/tasks.js';
import type { Clock } from '../../platform/clock.js';
import type { Call } from '../upstream.js';
import type { Question } from './parkable-call.js';
import type { Outcome } from './peer.js';

export interface StartedTask {
  readonly id: string;
  readonly grantID: string;
  /** These are the `hub/*` keys of its call, by which a service knows whose task it is. */
  readonly identity: ReadonlyMembers;
  /** It counts as running until this time, which is brought forward when its client hears that it has ended. */
  runsUntil: number;
  /** A legacy server has asked these, and the client has yet to send the `tasks/result` that can carry them. */
  readonly questions: Question[];
}

const MAX_TASKS = 10_000;
const LONGEST_RUN_MS = 86_400_000;

export class StartedTasks {
  readonly #tasks = new Map<string | undefined, StartedTask>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  find(id: string | undefined): StartedTask | undefined {
    return this.#tasks.get(id);
  }

  /** Finds the task that a request is about, if the same grant started it here. */
  findFor({ request, grantID }: Call): StartedTask | undefined {
    const task = isTaskMethod(request.method) && this.find(readString(request.params.get('taskId')));
    return task && task.grantID === grantID ? task : undefined;
  }

  listRunning(): StartedTask[] {
    return [...this.#tasks.values()].filter(({ runsUntil }) => runsUntil > this.#clock.monotonic());
  }

  /** Notes the task that a call has started, or that a request has seen the end of. */
  note(call: Call, outcome: Outcome): void {
    if (outcome.kind !== 'complete') return;
    const { request, grantID } = call;
    const known = this.findFor(call);
    // The client has yet to hear of an end that the gateway's own poll has found.
    const isOver =
      known && (request.method === 'tasks/result' || (!request.isOwnRetry && readTaskEnding(outcome.result)));
    if (isOver) known.runsUntil = 0;

    const started = findStartedTask(request, outcome.result);
    const id = readString(started?.get('taskId'));
    if (!started || id === undefined) return;
    const ttl = Number(started.get('ttlMs') ?? started.get('ttl')) || LONGEST_RUN_MS;
    const runsUntil = this.#clock.monotonic() + Math.min(ttl, LONGEST_RUN_MS);
    const identity = new Map([...request.meta].filter(([key]) => key.startsWith('hub/')));
    // The strings are copied, because a slice would keep its whole message in memory.
    const task = structuredClone({ id, grantID, identity, runsUntil, questions: [] });
    this.#tasks.set(task.id, task);
    if (this.#tasks.size > MAX_TASKS) this.#tasks.delete(this.#tasks.keys().next().value);
  }
}
