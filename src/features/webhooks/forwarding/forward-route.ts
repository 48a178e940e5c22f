// The `/forward` route checks the token of a `gatehouse forward`, and opens a session for it.
import type { BearerCheck } from '../../../auth/bearer.js';
import { Refusal } from '../../../mcp/refusal.js';
import { within } from '../../../platform/clock.js';
import type { UpgradeRoute } from '../../../platform/upgrade.js';
import type { ForwardingContext } from './context.js';
import type { ForwarderSession } from './forwarder-session.js';
import { MAKE_TOKEN } from './forwarding.js';
import {
  asksBeforeForwarding,
  ceilingsCoverForwarding,
  coversForwarding,
  expandGrant,
  PROXY_TOOL,
} from './permission.js';

const SESSIONS_PER_USER = 100;

/** The command stops for good on 401, so only a token that will never work gets one. */
export function createForwardRoute(context: ForwardingContext, checkBearer: BearerCheck) {
  const sessions = new Set<ForwarderSession>();
  const listOwn = (userID: string): ForwarderSession[] =>
    [...sessions].filter((other) => other.userID === userID);
  let isClosed = false;

  const route: UpgradeRoute = async ({ bearerToken, refuse, accept }) => {
    const grant = bearerToken ? await checkBearer(bearerToken).catch(keepRefusal) : undefined;
    if (grant instanceof Refusal) return refuse(403, grant.message);
    // An OAuth token is for its audience alone, and consent never offered it the events' credential headers.
    if (grant?.caller.kind !== 'agent')
      return refuse(401, `Send a live agent token, from ${MAKE_TOKEN}, as a bearer token.`);
    const profiles = context.inbox.profiles();
    const expanded = expandGrant(grant, profiles);
    if (!coversForwarding(expanded.rules))
      return refuse(403, `This token lacks webhooks:forward. Make one with ${MAKE_TOKEN}.`);
    if (!ceilingsCoverForwarding(grant.ceilings, profiles))
      return refuse(403, "The ceiling of this token's user lacks webhooks:forward. An admin can raise it.");
    if (asksBeforeForwarding(expanded))
      return refuse(
        403,
        `This token must ask before it forwards, which a forwarder cannot. Make one with ${MAKE_TOKEN}.`,
      );
    if (context.findRestriction(PROXY_TOOL))
      return refuse(
        403,
        `The inbox's ask or policy restricts ${PROXY_TOOL}, and a forwarder cannot ask. ` +
          'The operator can allow that tool in the first rule of webhooks.policy.',
      );
    if (listOwn(grant.userID).length >= SESSIONS_PER_USER)
      return refuse(503, `You already have ${SESSIONS_PER_USER} forwarders connected. Stop one.`);

    const [{ ForwarderSession }, { MAX_FORWARDER_MESSAGE_BYTES }] = await Promise.all([
      import('./forwarder-session.js'),
      import('./wire.js'),
    ]);
    await accept(MAX_FORWARDER_MESSAGE_BYTES, (webSocket, socket) => {
      if (isClosed) return webSocket.terminate();
      const session: ForwarderSession = new ForwarderSession(context, {
        grant,
        webSocket,
        socket,
        replace: async (forwarderID) =>
          listOwn(grant.userID)
            .find((other) => other.forwarderID === forwarderID)
            ?.closeAsReplaced(),
        onEnd: () => sessions.delete(session),
      });
      sessions.add(session);
      // The config may have changed during the upgrade.
      endRestricted();
    });
  };

  function endRestricted(): void {
    if (sessions.size === 0 || !context.findRestriction(PROXY_TOOL)) return;
    for (const session of sessions) void session.closeAsRestricted();
  }

  async function close(waitMs: number): Promise<void> {
    isClosed = true;
    const open = [...sessions];
    if (open.length === 0) return;
    const { CLOSE } = await import('./wire.js');
    await within(context.clock, waitMs, Promise.all(open.map((session) => session.finish())));
    await Promise.all(open.map((session) => session.close(CLOSE.goingAway, 'the gateway is stopping')));
  }

  return { route, endRestricted, close };
}

function keepRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  throw error;
}
