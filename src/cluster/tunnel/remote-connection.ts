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

interface RemoteConnectionOptions {
  readonly calls: RemoteCallClient;
  readonly subscriptions: RemoteSubscriptions;
  /** These clients are told of the resources' updates. */
  readonly subscribers: Subscribers;
}

export class RemoteConnection {
  readonly placement: Placement;
  readonly handshake: Handshake;
  readonly calls: PlacedConnection;
  readonly #subscriptions: RemoteSubscriptions;
  readonly #subscribers: Subscribers;
  readonly #active = new Map<string, Subscription>();

  constructor(
    placement: Placement,
    handshake: Handshake,
    { calls, subscriptions, subscribers }: RemoteConnectionOptions,
  ) {
    const { name, replica, createdAt, serial } = placement;
    this.placement = placement;
    this.handshake = handshake;
    this.calls = calls.connect(name, {
      replica,
      handshake,
      connectionID: nameConnection(createdAt, serial),
    });
    this.#subscriptions = subscriptions;
    this.#subscribers = subscribers;
    subscribers.moveTo(this);
  }

  subscribe(uri: string): Promise<Answer | TransportFailure> {
    const { replica, name } = this.placement;
    const subscription = this.#subscriptions.subscribe(replica, name, uri, (params) =>
      this.#subscribers.deliverTo(uri, params),
    );
    this.#active.set(uri, subscription);
    return subscription.accepted;
  }

  unsubscribe(uri: string): void {
    this.#active.get(uri)?.stop();
    this.#active.delete(uri);
  }

  close(): void {
    this.#subscribers.moveTo(undefined);
    for (const uri of [...this.#active.keys()]) this.unsubscribe(uri);
  }
}
