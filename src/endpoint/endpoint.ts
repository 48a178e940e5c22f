// This module puts the MCP endpoint together, and ends the calls and streams whose access has been revoked.
import { createBearerCheck } from '../auth/bearer.js';
import type { Services } from '../auth/services.js';
import { CrossReplicaRouter } from '../cluster/endpoint/cross-replica-router.js';
import { SharedSessions } from '../cluster/endpoint/shared-sessions.js';
import type { Gateway } from '../gateway/gateway.js';
import type { MCPEndpoint } from './context.js';
import { OpenQuestions } from './legacy-questions.js';
import { OpenCalls, TOKEN_ENDED } from './open-calls.js';
import { SessionStates } from './session-states.js';
import { createSessions } from './sessions.js';

const SWEEP_MS = 60_000;
const OUTAGE_CHECK_MS = 250;
const TOKEN_CHECK_MS = 1000;

/** `drain` ends the streams, and resolves when the last call has ended too. */
export function createEndpoint(
  { store, replicas, keyring, grantScope, clock, config }: Services,
  gateway: Gateway,
): MCPEndpoint & { drain(): Promise<void> } {
  const openCalls = new OpenCalls(config.limits.openCallsPerGrant);
  const sessionStates = new SessionStates(clock);
  const sweeper = clock.every(SWEEP_MS, () => sessionStates.dropUnused());
  store.subscribe('grant-ended', (grantID) => {
    openCalls.revokeGrant(grantID);
    sessionStates.revokeGrant(grantID);
    gateway.release(grantID);
  });
  const checkBearer = createBearerCheck(store, grantScope, clock);
  const own = {
    gateway,
    checkBearer,
    clock,
    openCalls,
    sessionStates,
    openQuestions: new OpenQuestions(replicas?.id),
  };
  const context = replicas && { ...own, replicas, store };
  const spread = context && {
    sessions: new SharedSessions(context),
    strays: new CrossReplicaRouter(context),
  };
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
    ...own,
    spread,
    sessions: createSessions(keyring.sealer('session')),
    drain() {
      sweeper.stop();
      outageChecks.stop();
      tokenChecks.stop();
      spread?.sessions.stop();
      return openCalls.drain();
    },
  };
}
