// A client knows a task by a sealed id, which names its grant and its tool. The gateway stores nothing of a task,
// and each request about one takes the call path as that tool.
import type { Grant } from '../access/grants/grant.js';
import { ERROR, eraOf } from '../mcp/protocol.js';
import { type ReadonlyMembers, readString, writeObject } from '../mcp/raw-json.js';
import { Refusal } from '../mcp/refusal.js';
import { type Answer, errorAnswer, type MCPRequest } from '../mcp/request.js';
import { rewriteStrings } from '../mcp/rewrite-strings.js';
import { splitObject } from '../mcp/scan-json.js';
import { findClientTasks, RELATED_TASK, TASK_CAPABILITIES, TASK_METHODS } from '../mcp/tasks.js';
import type { CallOwner } from './call-router.js';
import type { CatalogEntry } from './catalog/entries.js';
import type { GatewayContext } from './context.js';
import type { Target } from './targets.js';

/** What a task's id holds. */
interface SealedTask {
  readonly grantID: string;
  readonly server: string;
  readonly ownName: string;
  readonly exposedName: string;
  readonly ownID: string;
  readonly owner: CallOwner | undefined;
}

const ID_IN_META = { _meta: { [RELATED_TASK]: { taskId: true } } } as const;
const ID_IN_RESULT = { taskId: true, task: { taskId: true }, ...ID_IN_META } as const;

const UNKNOWN = errorAnswer(ERROR.invalidParams, 'Unknown task. Send "taskId" back as you were given it.');

/** Reads the tool whose task a request names. Another grant's task gets the same answer as an unknown one. */
export function readTaskTarget(
  { keyring }: GatewayContext,
  grant: Grant,
  { method, params, client }: MCPRequest,
): Target | Answer {
  const era = eraOf(client.version);
  if (!TASK_METHODS[era].includes(method))
    throw new Refusal(era === 'modern' ? 404 : 200, ERROR.methodNotFound, `Method not found: "${method}".`);
  if (era === 'modern' && !findClientTasks(client)) {
    return errorAnswer(ERROR.missingCapability, `${method} needs the tasks extension. Declare it.`, {
      requiredCapabilities: TASK_CAPABILITIES.modern,
    });
  }
  const opened = keyring.sealer('task').open(readString(params.get('taskId')) ?? '');
  const task: SealedTask | null = JSON.parse(opened ?? 'null');
  if (task?.grantID !== grant.id) return UNKNOWN;
  return {
    kind: 'target',
    family: 'tools',
    name: task.exposedName,
    owner: task.owner,
    listCandidates: (catalog) =>
      catalog
        .listCandidates('tools', task.exposedName, grant)
        .filter(({ server, ownName }) => server === task.server && ownName === task.ownName),
    rename: (own) => own.set('taskId', JSON.stringify(task.ownID)),
    refuseAsUnknown: () => UNKNOWN,
  };
}

export function sealTask(
  { keyring }: GatewayContext,
  { grant, entry: { server, ownName, exposedName } }: { grant: Grant; entry: CatalogEntry },
  ownID: string,
  owner: CallOwner | undefined,
): string {
  const task: SealedTask = { grantID: grant.id, server, ownName, exposedName, ownID, owner };
  return keyring.sealer('task').seal(JSON.stringify(task));
}

/** Puts the client's id for a task in place of the server's, in a result and in the questions that it has. */
export function exposeTaskID(result: ReadonlyMembers, id: string): ReadonlyMembers {
  const exposed = splitObject(rewriteStrings(writeObject(result), ID_IN_RESULT, () => id));
  const questions = exposed.get('inputRequests');
  if (questions?.[0] !== '{') return exposed;
  const places = [...splitObject(questions).keys()].map((key) => [key, { params: ID_IN_META }]);
  return exposed.set(
    'inputRequests',
    rewriteStrings(questions, Object.fromEntries(places), () => id),
  );
}
