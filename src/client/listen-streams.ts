// The gateway's subscriptions to a tunnelled server's resources.
import { FAMILIES, META } from '../mcp/protocol.js';
import { isRecord, type RawJSON, toMembers } from '../mcp/raw-json.js';
import { writeNotification } from '../mcp/write-message.js';
import type { GatewaySocket } from './socket.js';

export interface ResourceSubscription {
  readonly accepted: Promise<boolean>;
  stop(): void;
}

/**
 * The gateway's `subscriptions/listen` requests on one connection. They decide only which resources are
 * followed: on a tunnel, list changes are sent whether or not anybody has asked.
 */
export class ListenStreams {
  readonly #socket: GatewaySocket;
  readonly #follow: (uri: string) => ResourceSubscription;
  readonly #open = new Map<RawJSON, ResourceSubscription[]>();

  constructor(socket: GatewaySocket, follow: (uri: string) => ResourceSubscription) {
    this.#socket = socket;
    this.#follow = follow;
  }

  async open(id: RawJSON, filter: unknown): Promise<void> {
    const wanted = isRecord(filter) ? filter : {};
    const uris = Array.isArray(wanted.resourceSubscriptions) ? wanted.resourceSubscriptions.map(String) : [];
    const followed = uris.map((uri) => this.#follow(uri));
    this.cancel(id);
    this.#open.set(id, followed);
    const verdicts = await Promise.all(followed.map(({ accepted }) => accepted));
    if (this.#open.get(id) !== followed) return;

    const lists = FAMILIES.map((family) => `${family}ListChanged`).filter((key) => wanted[key] === true);
    const accepted = uris.filter((_, index) => verdicts[index]);
    const notifications = {
      ...Object.fromEntries(lists.map((key) => [key, true])),
      ...(accepted.length > 0 && { resourceSubscriptions: accepted }),
    };
    const params = toMembers({ notifications }).set('_meta', `{"${META.subscriptionID}":${id}}`);
    this.#socket.send(writeNotification('notifications/subscriptions/acknowledged', params));
  }

  cancel(id: RawJSON): void {
    for (const following of this.#open.get(id) ?? []) following.stop();
    this.#open.delete(id);
  }

  close(): void {
    for (const id of [...this.#open.keys()]) this.cancel(id);
  }
}
