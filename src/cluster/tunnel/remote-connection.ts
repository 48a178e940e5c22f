// This stands for a tunnelled service's connection to another replica.
import { nameConnection } from '../../features/tunnel/tunnel-upstream.js';
import type { Answer } from '../../mcp/request.js';
import type { Subscribers } from '../../upstreams/mcp/subscribers.js';
import type {
  Handshake,
  PlacedConnection,
  Subscription,
  TransportFailure,
} from '../../upstreams/upstream.js';
import type { RemoteCallClient } from '../gateway/remote-call-client.js';
import type { RemoteSubscriptions } from './remote-subscriptions.js';
import type { Placement } from './tunnel-directory.js';

/** A service's connection that another replica holds. It takes calls, and keeps these subscribers informed. */
export class RemoteConnection {
  readonly holding: Placement;
  readonly handshake: Handshake;
  readonly calls: PlacedConnection;
  readonly #follows: RemoteSubscriptions;
  readonly #subscribers: Subscribers;
  readonly #followed = new Map<string, Subscription>();

  constructor(
    holding: Placement,
    handshake: Handshake,
    {
      carrier,
      follows,
      subscribers,
    }: { carrier: RemoteCallClient; follows: RemoteSubscriptions; subscribers: Subscribers },
  ) {
    const { name, replica, createdAt, serial } = holding;
    this.holding = holding;
    this.handshake = handshake;
    this.calls = carrier.connect(name, {
      replica,
      handshake,
      connectionID: nameConnection(createdAt, serial),
    });
    this.#follows = follows;
    this.#subscribers = subscribers;
    subscribers.moveTo(this);
  }

  subscribe(uri: string): Promise<Answer | TransportFailure> {
    const { replica, name } = this.holding;
    const subscription = this.#follows.follow(replica, name, uri, (params) =>
      this.#subscribers.deliverTo(uri, params),
    );
    this.#followed.set(uri, subscription);
    return subscription.accepted;
  }

  unsubscribe(uri: string): void {
    this.#followed.get(uri)?.stop();
    this.#followed.delete(uri);
  }

  close(): void {
    this.#subscribers.moveTo(undefined);
    for (const uri of [...this.#followed.keys()]) this.unsubscribe(uri);
  }
}
