// The `/connect` route checks a service's tunnel token, and hands its WebSocket to the tunnel's upstream.
import { findTunnel } from '../../admin/servers/tunnels.js';
import type { Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import type { UpgradeRoute } from '../../platform/upgrade.js';
import type { Store } from '../../store/store.js';
import type { Listing } from '../../upstreams/upstream.js';
import { closeIfRevoked, isTokenSuspended, TOKEN_SUSPENDED } from './revocation.js';
import { checkTunnelToken, noteTunnelRegistered } from './tunnel-store.js';
import type { TunnelEndpoint } from './tunnel-upstream.js';

/** Where a stored tunnel's socket goes, or why it has nowhere to go. */
export type TunnelSlot =
  | { readonly kind: 'served'; readonly upstream: TunnelEndpoint; earlier(): Listing | undefined }
  | { readonly kind: 'disabled' | 'unserved'; readonly cause: string };

export interface ConnectRouteOptions {
  readonly store: Store;
  readonly clock: Clock;
  readonly output: Output;
  readonly maxMessageBytes: number;
  numberConnection(name: string): Promise<number | undefined>;
  findSlot(name: string, createdAt: number): Promise<TunnelSlot>;
}

const BAD_TOKEN = 'Send a live tunnel token, from "gatehouse tunnels create", as a bearer token.';

/** A service stops for good on 401, so only a token that will never work gets one. */
export function createConnectRoute(options: ConnectRouteOptions): UpgradeRoute {
  const { store, clock, output, maxMessageBytes, numberConnection, findSlot } = options;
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
    const slot = await findSlot(name, tunnel.createdAt);
    if (slot.kind !== 'served') {
      warnOnce(name, slot.cause);
      return slot.kind === 'disabled'
        ? refuse(403, 'This service is disabled in the config of the gateway.')
        : refuse(503, 'The gateway does not serve this tunnel now. Its log says why.');
    }
    warnedOf.delete(name);
    const serial = await numberConnection(name);
    await accept(maxMessageBytes, (webSocket, socket) =>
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
