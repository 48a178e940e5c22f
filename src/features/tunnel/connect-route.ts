// The `/connect` route checks a service's tunnel token, and hands its WebSocket to the tunnel's upstream.

import { findTunnel } from '../../admin/servers/tunnels.js';
import type { Services } from '../../auth/services.js';
import { messageOf } from '../../platform/operator-error.js';
import type { UpgradeRoute } from '../../platform/upgrade.js';
import type { TunnelRegistry } from './registry.js';
import { closeIfRevoked, isTokenSuspended, TOKEN_SUSPENDED } from './revocation.js';
import { checkTunnelToken, noteTunnelRegistered } from './tunnel-store.js';

const BAD_TOKEN = 'Send a live tunnel token, from "gatehouse tunnels create", as a bearer token.';

/** A service stops for good on 401, so only a token that will never work gets one. */
export function createConnectRoute(
  { config, store, clock, output }: Services,
  registry: TunnelRegistry,
  numberConnection: (name: string) => Promise<number | undefined>,
): UpgradeRoute {
  const warnedOf = new Map<string, string>();

  function warnOnce(name: string, cause: string): void {
    if (warnedOf.get(name) !== cause) output.warn(`tunnel "${name}" was refused: ${cause}`);
    warnedOf.set(name, cause);
  }

  return async ({ bearerToken, refuse, accept }) => {
    const credential = bearerToken && (await checkTunnelToken(store, bearerToken, clock.now()));
    const tunnel = credential && (await findTunnel(store.db, credential.name));
    if (!credential || !tunnel) return refuse(401, BAD_TOKEN);

    const { name, tokenID } = credential;
    if (await isTokenSuspended(store.db, tokenID)) {
      warnOnce(name, `${TOKEN_SUSPENDED}. For a token of your own, run "gatehouse tunnels rotate ${name}"`);
      return refuse(403, `This service is refused for now: ${TOKEN_SUSPENDED}.`);
    }
    const slot = await registry.findSlot(name, tunnel.createdAt);
    if (slot.kind !== 'served') {
      warnOnce(name, slot.cause);
      return slot.kind === 'disabled'
        ? refuse(403, 'This service is disabled in the config of the gateway.')
        : refuse(503, 'The gateway does not serve this tunnel now. Its log says why.');
    }
    warnedOf.delete(name);
    const serial = await numberConnection(name);
    await accept(config.limits.upstreamMessageBytes, (webSocket, socket) =>
      slot.upstream.accept({
        webSocket,
        socket,
        tokenID,
        serial,
        earlier: slot.earlier,
        // A revocation that came while the token was being checked found no socket to close.
        confirm: (link) => closeIfRevoked(store.db, name, link),
        onRegistered: () =>
          void noteTunnelRegistered(store, credential, clock.now()).catch((error) =>
            output.warn(`the older tokens of tunnel "${name}" could not be ended: ${messageOf(error)}`),
          ),
      }),
    );
  };
}
