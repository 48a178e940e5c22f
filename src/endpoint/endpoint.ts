// This module puts the MCP endpoint together, and ends the calls and streams whose access has been revoked.
import { createBearerCheck } from '../auth/bearer.js';
import type { Services } from '../auth/services.js';
import type { Gateway } from '../gateway/gateway.js';
import type { MCPEndpoint } from './context.js';
import { createLocalMessageRouter, type LocalState } from './message-router.js';
import { OpenCalls, TOKEN_ENDED } from './open-calls.js';
import { SessionStates } from './session-states.js';
import { createLocalSessionStore } from './session-store.js';
import { createSessions } from './sessions.js';

const SWEEP_MS = 60_000;
const OUTAGE_CHECK_MS = 250;
const TOKEN_CHECK_MS = 1000;

/** Builds the parts that have to know of a client's earlier requests, wherever those were served. */
export type TrackClients = (state: LocalState) => Pick<MCPEndpoint, 'sessionStore' | 'messageRouter'>;

export const trackClientsLocally: TrackClients = (state) => ({
  sessionStore: createLocalSessionStore(state.sessionStates, state.openCalls),
  messageRouter: createLocalMessageRouter(state),
});

/** `drain` ends the streams, and resolves when the last call has ended too. */
export function createEndpoint(
  { store, keyring, grantScope, clock, config }: Services,
  gateway: Gateway,
  trackClients: TrackClients,
): MCPEndpoint & { drain(): Promise<void> } {
  const openCalls = new OpenCalls(config.limits.openCallsPerGrant);
  const sessionStates = new SessionStates(clock);
  const sweeper = clock.every(SWEEP_MS, () => {
    openCalls.dropIdle();
    sessionStates.dropUnused();
    gateway.pollTasks();
  });
  store.subscribe('grant-ended', (grantID) => {
    openCalls.revokeGrant(grantID);
    sessionStates.revokeGrant(grantID);
    gateway.release(grantID);
  });
  const checkBearer = createBearerCheck(store, grantScope, clock);
  const { sessionStore, messageRouter } = trackClients({ gateway, openCalls, sessionStates });
  // A gateway that has lost its database hears of no revocation, so its streams end.
  const outageChecks = clock.every(
    OUTAGE_CHECK_MS,
    () => store.findOutage() && openCalls.endAllStreams('the database is out of reach'),
  );
  let isChecking = false;
  async function checkStreams(): Promise<void> {
    if (isChecking) return;
    isChecking = true;
    await Promise.all(
      [...openCalls.listStreamsByToken()].map(async ([token, streams]) => {
        // A store that fails cannot vouch for the token.
        if (await checkBearer(token).catch(() => undefined)) return;
        for (const { cancellation } of streams) cancellation.cancel(TOKEN_ENDED);
      }),
    );
    isChecking = false;
  }
  const tokenChecks = clock.every(TOKEN_CHECK_MS, checkStreams);
  return {
    gateway,
    checkBearer,
    clock,
    openCalls,
    sessionStates,
    sessionStore,
    messageRouter,
    sessions: createSessions(keyring.sealer('session')),
    drain() {
      sweeper.stop();
      outageChecks.stop();
      tokenChecks.stop();
      sessionStore.stop();
      return openCalls.drain();
    },
  };
}
