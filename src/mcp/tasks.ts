// A task is a tool call that its server finishes later, while the client polls. Each era has its own form of it:
// 2025-11-25 has tasks in its core, and 2026-07-28 in an extension.
import { type Era, eraOf, LATEST_LEGACY_VERSION, MODERN_VERSION } from './protocol.js';
import { isRawObject, type RawJSON, type ReadonlyMembers, readString, tryParseObject } from './raw-json.js';
import type { ClientProfile, MCPRequest } from './request.js';
import { splitObject } from './scan-json.js';

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

/** The key in `_meta` by which a legacy message names its task. */
export const RELATED_TASK = 'io.modelcontextprotocol/related-task';

export const TASK_VERSIONS = { legacy: LATEST_LEGACY_VERSION, modern: MODERN_VERSION } as const;

/** `tasks/list` is left out, because a server's list would have every grant's tasks. */
export const TASK_METHODS: Readonly<Record<Era, readonly string[]>> = {
  legacy: ['tasks/get', 'tasks/result', 'tasks/cancel'],
  modern: ['tasks/get', 'tasks/update', 'tasks/cancel'],
};

export const ALL_TASK_METHODS = [...new Set([...TASK_METHODS.legacy, ...TASK_METHODS.modern])];

/** A server of each era declares these capabilities. A modern client declares the same. */
export const TASK_CAPABILITIES = {
  legacy: { tasks: { cancel: {}, requests: { tools: { call: {} } } } },
  modern: { extensions: { [TASKS_EXTENSION]: {} } },
} as const;

export function isTaskMethod(method: string): boolean {
  return method.startsWith('tasks/');
}

/** Finds the form of tasks that a client declares, if any. */
export function findClientTasks({ version, capabilities }: ClientProfile): Era | undefined {
  const { tasks, extensions } = (capabilities.includes('tasks') && tryParseObject(capabilities)) || {};
  if (version === LATEST_LEGACY_VERSION) return tasks ? 'legacy' : undefined;
  return eraOf(version) === 'modern' && Object(extensions)[TASKS_EXTENSION] ? 'modern' : undefined;
}

/** Finds the form of tasks that a server runs, if any. A tunnel is modern, and may relay a legacy server's. */
export function findServerTasks(handshake: {
  readonly protocolVersion: string;
  readonly features: readonly string[];
}): Era | undefined {
  const { protocolVersion, features } = handshake;
  if (eraOf(protocolVersion) === 'modern' && features.includes(`extensions.${TASKS_EXTENSION}`))
    return 'modern';
  return features.includes('tasks.requests') ? 'legacy' : undefined;
}

/** Finds the task in the result of a call that has started one. A modern result is the task itself. */
export function findStartedTask(
  { params }: Pick<MCPRequest, 'params'>,
  result: ReadonlyMembers,
): ReadonlyMembers | undefined {
  if (result.has('resultType')) return result;
  const task = params.has('task') ? result.get('task') : undefined;
  return task !== undefined && isRawObject(task) ? splitObject(task) : undefined;
}

/** Tells how a task has ended, or returns nothing while it runs. */
export function readTaskEnding(task: ReadonlyMembers): 'completed' | 'failed' | 'cancelled' | undefined {
  const status = readString(task.get('status'));
  return status === 'completed' || status === 'failed' || status === 'cancelled' ? status : undefined;
}

/** Reads the id of the task that a legacy server's question belongs to. */
export function readRelatedTask(params: RawJSON | undefined): string | undefined {
  const id: unknown = Object(tryParseObject(params ?? '{}')?._meta)[RELATED_TASK]?.taskId;
  return typeof id === 'string' ? id : undefined;
}
