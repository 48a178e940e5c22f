// Polls the tasks that their clients have stopped asking about, so that the audit trail has their outcomes too.
import { LRUCache } from 'lru-cache';
import type { Grant } from '../access/grants/grant.js';
import { Cancellation } from '../mcp/cancellation.js';
import { readString, toMembers } from '../mcp/raw-json.js';
import type { Answer, ClientProfile, MCPRequest } from '../mcp/request.js';
import { readTaskEnding } from '../mcp/tasks.js';
import type { Clock } from '../platform/clock.js';

interface WatchedTask {
  readonly grant: Grant;
  readonly client: ClientProfile;
  askedAt: number;
}

const MAX_TASKS = 10_000;
const MAX_CHARACTERS = 16 * 1024 * 1024;
const QUIET_MS = 60_000;

export class TaskWatcher {
  /** The keys are the ids that clients have. It is made for the first task, since it reserves its memory at once. */
  #tasks: LRUCache<string, WatchedTask> | undefined;
  #isPolling = false;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  add(id: string, grant: Grant, { version, capabilities }: ClientProfile): void {
    // The profile is copied, because a slice would keep its whole request in memory.
    const client = structuredClone({ version, capabilities, info: undefined });
    this.#tasks ??= new LRUCache({ max: MAX_TASKS, maxSize: MAX_CHARACTERS });
    this.#tasks.set(
      id,
      { grant, client, askedAt: this.#clock.monotonic() },
      { size: id.length + capabilities.length },
    );
  }

  /** Takes a server's answer to a request about a task. */
  note({ method, params }: MCPRequest, { result }: Extract<Answer, { kind: 'complete' }>): void {
    const id = readString(params.get('taskId')) ?? '';
    const task = this.#tasks?.get(id);
    if (task) task.askedAt = this.#clock.monotonic();
    if (method === 'tasks/result' || method === 'tasks/cancel' || readTaskEnding(result))
      this.#tasks?.delete(id);
  }

  release(grantID: string): void {
    for (const [id, { grant }] of [...(this.#tasks ?? [])]) if (grant.id === grantID) this.#tasks?.delete(id);
  }

  /** Sends each poll down the call path, which audits one that fails or finds its task ended. */
  async poll(call: (grant: Grant, request: MCPRequest) => Promise<Answer>): Promise<void> {
    if (!this.#tasks || this.#isPolling) return;
    this.#isPolling = true;
    for (const id of [...this.#tasks.keys()]) {
      const task = this.#tasks.peek(id);
      if (!task || task.askedAt > this.#clock.monotonic() - QUIET_MS) continue;
      // A poll is rejected while the store is out of reach, and the next one may fare better.
      const answer = await call(task.grant, buildPoll(id, task.client)).catch(() => undefined);
      if (answer && answer.kind !== 'complete') this.#tasks.delete(id);
    }
    this.#isPolling = false;
  }
}

function buildPoll(taskId: string, client: ClientProfile): MCPRequest {
  return {
    method: 'tasks/get',
    params: toMembers({ taskId }),
    meta: new Map(),
    client,
    onProgress: undefined,
    logLevel: undefined,
    notify() {},
    cancellation: new Cancellation(),
    isOwnRetry: true,
  };
}
