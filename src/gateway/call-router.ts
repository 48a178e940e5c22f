// Chooses the connection for a call. A lone gateway owns every call itself, and cluster/ has the other router.
import type { Grant } from '../access/grants/grant.js';
import type { MCPRequest } from '../mcp/request.js';
import type { PlacedConnection } from '../upstreams/upstream.js';
import type { CatalogEntry } from './catalog/entries.js';

/** Names the process that keeps a call's state between its rounds. It is JSON, which only the router reads. */
export type CallOwner = object;

interface RoutedCall {
  readonly grant: Grant;
  readonly request: MCPRequest;
  readonly entry: CatalogEntry;
}

export interface CallRouter {
  /** Returns a promise only if it has to wait. That has no connection if the server or the owner is offline. */
  connect(
    call: RoutedCall,
    owner: CallOwner | undefined,
  ): PlacedConnection | Promise<PlacedConnection | undefined>;
  /**
   * Finds the owner of a call that has asked for input or started a task. There is none if any process can go on
   * with it. `isInSession` says that its state is in a legacy server's session.
   */
  findOwner(connection: PlacedConnection, isInSession: boolean): CallOwner | undefined;
  /** Tells whether a call's owner is another process. */
  isElsewhere(owner: CallOwner | undefined): boolean;
}

export const LOCAL_CALL_ROUTER: CallRouter = {
  connect: ({ grant, request, entry }) =>
    entry.source.upstream.connect({ grantID: grant.id, userID: grant.userID, client: request.client }),
  findOwner: () => undefined,
  isElsewhere: () => false,
};
