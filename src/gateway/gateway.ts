// The gateway answers MCP requests from the catalog and the call path. It knows no transport and no kind of upstream.

import { setImmediate } from 'node:timers/promises';
import type { Grant } from '../access/grants/grant.js';
import { ERROR, type Era, eraOf, FAMILIES, type Family } from '../mcp/protocol.js';
import { readString, toMembers } from '../mcp/raw-json.js';
import { type Answer, type ClientProfile, errorAnswer, type MCPRequest } from '../mcp/request.js';
import { ALL_TASK_METHODS, findClientTasks } from '../mcp/tasks.js';
import { SerialQueue } from '../platform/serial-queue.js';
import type { ResourceListener } from '../upstreams/upstream.js';
import { callUpstream } from './call.js';
import { auditRefusal } from './call-audit.js';
import type { CallTracer } from './call-tracer.js';
import type { Definitions } from './catalog/catalog.js';
import type { ListKind } from './catalog/entries.js';
import type { GatewayContext } from './context.js';
import { INSTRUCTIONS_RESOURCE } from './instructions.js';
import { type Introduction, introduce, readWholeInstructions } from './introduction.js';
import { loadAccounts, refreshLists } from './list-refresh.js';
import { watchGrant } from './live-grant.js';
import { SEARCH_MODE_LIST } from './search/definitions.js';
import { createSearchMode, toAuditedParams } from './search/search-mode.js';
import { type SubscribeResult, subscribeToResource } from './subscriptions.js';

export type Route = (grant: Grant, request: MCPRequest) => Promise<Answer>;

/** Answers requests in the one inner form. It knows no transport and no kind of upstream. */
export interface Gateway {
  readonly tracer: CallTracer | undefined;
  /** Returns false while calls are refused because the audit trail cannot be written. */
  canCall(): boolean;
  introduce(grant: Grant, version: string): Promise<Introduction>;
  /** Returns nothing for a method that the gateway does not route. */
  route(method: string): Route | undefined;
  /** Audits a call that is turned away with an HTTP status. Other methods are only logged. */
  recordRefusal(grant: Grant, request: Pick<MCPRequest, 'method' | 'params'>, reason: string): Promise<void>;
  /** Calls the listener when one of this grant's lists changes, and not for changes that it cannot see. */
  watchLists(grant: Grant, listener: (family: Family) => void): () => void;
  subscribeToResource(
    grant: Grant,
    resource: { uri: string; client: ClientProfile },
    listener: ResourceListener,
  ): Promise<SubscribeResult>;
  /** Asks after the tasks that their clients have left alone, to audit those that have ended. */
  pollTasks(): void;
  /** Lets go of what upstreams hold for a grant that has ended. */
  release(grantID: string): void;
}

export function createGateway(context: GatewayContext): Gateway {
  const { catalog } = context;

  // A change may have hundreds of clients' lists read at once. Each takes a turn of the event loop, so calls go on.
  const turns = new SerialQueue();
  const takeTurn = (): Promise<void> => turns.run(() => setImmediate());

  function list(kind: ListKind, grant: Grant, era: Era, tasks: readonly Era[]): Definitions {
    if (kind === 'tools' && grant.search) return [SEARCH_MODE_LIST];
    const listed = catalog.list(kind, grant, era, tasks);
    if (kind !== 'resources' || readWholeInstructions(catalog, grant) === undefined) return listed;
    return [...listed, [JSON.stringify(INSTRUCTIONS_RESOURCE)]];
  }

  function listRoute(kind: ListKind): Route {
    return async (grant, { params, client }) => {
      const cursor = params.get('cursor') ?? 'null';
      if (cursor !== 'null' && cursor !== '""') {
        return errorAnswer(
          ERROR.invalidParams,
          'Unknown cursor. The whole list is one page; ask without a cursor.',
        );
      }
      // Clients keep a list for up to a day, so a partial one is worth a short wait to avoid.
      if (kind !== 'tools' || !grant.search) {
        await catalog.settled;
        await refreshLists(context, grant, kind === 'resourceTemplates' ? 'resources' : kind);
      }
      await takeTurn();
      const era = eraOf(client.version);
      const listed = list(kind, grant, era, findClientTasks(client) ? [era] : []);
      const result = new Map([[kind as string, `[${listed.map((section) => section.join())}]`]]);
      if (era === 'modern') result.set('ttlMs', '0').set('cacheScope', '"private"');
      return { kind: 'complete', result };
    };
  }

  const call: Route = (grant, request) => callUpstream(context, grant, request);
  const callInSearchMode = createSearchMode(context);
  const callTool: Route = (grant, request) =>
    grant.search ? callInSearchMode(grant, request) : callUpstream(context, grant, request);
  const readResource: Route = async (grant, request) => {
    const { uri, mimeType } = INSTRUCTIONS_RESOURCE;
    const text = readString(request.params.get('uri')) === uri && readWholeInstructions(catalog, grant);
    if (!text) return call(grant, request);
    const caching = eraOf(request.client.version) === 'modern' && { ttlMs: 0, cacheScope: 'private' };
    return { kind: 'complete', result: toMembers({ contents: [{ uri, mimeType, text }], ...caching }) };
  };
  const routes = new Map([
    ['tools/list', listRoute('tools')],
    ['prompts/list', listRoute('prompts')],
    ['resources/list', listRoute('resources')],
    ['resources/templates/list', listRoute('resourceTemplates')],
    ['tools/call', callTool],
    ['prompts/get', call],
    ['resources/read', readResource],
    ['completion/complete', call],
    ...ALL_TASK_METHODS.map((method) => [method, call] as const),
  ]);

  return {
    tracer: context.tracer,
    canCall() {
      const { auditTrail: trail } = context;
      // A balancer sends no call while this is false, so no call would find that the audit trail works again.
      if (trail.fault !== undefined) void trail.retry();
      return trail.fault === undefined;
    },
    async introduce(grant, version) {
      // It waits only for servers that have never been seen. What is known of the others is good enough to start on.
      if (catalog.serversOf(grant).some(({ listing }) => !listing)) await catalog.settled;
      await loadAccounts(context, grant);
      return introduce(catalog, grant, version);
    },
    route: (method) => routes.get(method),
    async recordRefusal(grant, { method, params }, reason) {
      const route = routes.get(method);
      if (!route || method.endsWith('/list')) return;
      const audited = route === callTool && grant.search ? toAuditedParams(params) : params;
      await auditRefusal(context, grant, { method, params: audited }, reason);
    },
    watchLists(first, listener) {
      let grant = first;
      const read = (family: Family): Definitions =>
        (family === 'resources' ? (['resources', 'resourceTemplates'] as const) : [family]).flatMap((kind) =>
          list(kind, grant, 'modern', ['modern', 'legacy']),
        );
      const seen = new Map(FAMILIES.map((family) => [family, read(family)]));
      function compare(): void {
        for (const [family, before] of seen) {
          const now = read(family);
          seen.set(family, now);
          if (!isSameList(before, now)) listener(family);
        }
      }
      const stops = [
        catalog.watch(compare),
        watchGrant(context.store, grant, (edited) => {
          grant = edited;
          void takeTurn().then(compare);
        }),
      ];
      return () => stops.forEach((stop) => void stop());
    },
    subscribeToResource: (grant, resource, listener) =>
      subscribeToResource(context, grant, resource, listener),
    pollTasks: () => void context.taskWatcher.poll(call),
    release(grantID) {
      context.taskWatcher.release(grantID);
      for (const { running } of catalog.servers) running?.upstream.release?.(grantID);
    },
  };
}

/** The section of a server that has not changed is the same array, so most are not read. */
function isSameList(before: Definitions, now: Definitions): boolean {
  return before.length === now.length && before.every((section, index) => isSameSection(section, now[index]));
}

/** Many grants share a section, so one that was rebuilt unchanged is read only for the first of their streams. */
const equalSections = new WeakMap<readonly string[], readonly string[]>();

function isSameSection(before: readonly string[], now: readonly string[] = []): boolean {
  if (before === now || equalSections.get(before) === now) return true;
  const isSame = before.length === now.length && before.every((text, index) => text === now[index]);
  if (isSame) equalSections.set(before, now);
  return isSame;
}
