// These types are what the endpoint's handlers are given: the endpoint itself, and one request's context.

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Grant } from '../access/grants/grant.js';
import type { BearerCheck } from '../auth/bearer.js';
import type { Limits } from '../config/schema/limits.js';
import type { Gateway } from '../gateway/gateway.js';
import type { Guards } from '../http/guards.js';
import type { Site } from '../http/site.js';
import type { Clock } from '../platform/clock.js';
import type { MessageRouter } from './message-router.js';
import type { OpenCalls } from './open-calls.js';
import type { Reply } from './reply.js';
import type { SessionStates } from './session-states.js';
import type { SessionStore } from './session-store.js';
import type { Session, Sessions } from './sessions.js';

/** The endpoint is what all MCP requests share. */
export interface MCPEndpoint {
  readonly gateway: Gateway;
  readonly checkBearer: BearerCheck;
  readonly sessions: Sessions;
  readonly sessionStates: SessionStates;
  readonly openCalls: OpenCalls;
  readonly sessionStore: SessionStore;
  readonly messageRouter: MessageRouter;
  readonly clock: Clock;
}

export interface RouteOptions {
  readonly endpoint: MCPEndpoint;
  readonly site: Site;
  readonly guards: Guards;
  readonly limits: Limits;
  /** Tells the operator, but not once for every request. */
  hint(message: string): void;
}

/** This is one HTTP request to the MCP route, once its token has been checked. */
export interface RequestContext {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly reply: Reply;
  readonly grant: Grant;
  readonly session: Session | undefined;
  readonly token: string;
  /** It is 0 for a request that is not a POST. */
  readonly bodyLength: number;
}

/** Runs the listener if the client hangs up before its answer has been sent, or already has. */
export function onHangUp({ response }: RequestContext, listener: () => void): void {
  if (response.destroyed) listener();
  else response.on('close', () => void (response.writableEnded || listener()));
}
