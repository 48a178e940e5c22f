// The subscriptions to a server's resources, which outlast its connections.
import { type ReadonlyMembers, readString } from '../../mcp/raw-json.js';
import { EMPTY_RESULT } from '../../mcp/request.js';
import type { ResourceListener, Subscription } from '../upstream.js';
import type { MCPConnection } from './mcp-connection.js';
import type { Outcome } from './peer.js';

type Source = Pick<MCPConnection, 'handshake' | 'subscribe' | 'unsubscribe'>;

export class Subscribers {
  readonly #byURI = new Map<string, { listeners: Set<ResourceListener>; accepted: Promise<Outcome> }>();
  #connection: Source | undefined;

  get isEmpty(): boolean {
    return this.#byURI.size === 0;
  }

  add(uri: string, listener: ResourceListener): Subscription {
    const entry = this.#byURI.get(uri) ?? { listeners: new Set(), accepted: this.#subscribe(uri) };
    this.#byURI.set(uri, entry);
    entry.listeners.add(listener);
    const stop = (): void => {
      if (!entry.listeners.delete(listener) || entry.listeners.size > 0) return;
      this.#byURI.delete(uri);
      this.#connection?.unsubscribe(uri);
    };
    return { accepted: entry.accepted, stop };
  }

  moveTo(connection: Source | undefined): void {
    this.#connection = connection?.handshake.features.includes('resources.subscribe')
      ? connection
      : undefined;
    for (const [uri, entry] of this.#byURI) entry.accepted = this.#subscribe(uri);
  }

  /** An update may name something inside the resource that was subscribed to. */
  deliver(params: ReadonlyMembers): void {
    const updated = readString(params.get('uri')) ?? '';
    for (const uri of this.#byURI.keys())
      if (updated === uri || updated.startsWith(uri.endsWith('/') ? uri : `${uri}/`))
        this.deliverTo(uri, params);
  }

  deliverTo(uri: string, params: ReadonlyMembers): void {
    for (const listener of this.#byURI.get(uri)?.listeners ?? []) listener(params);
  }

  #subscribe(uri: string): Promise<Outcome> {
    return this.#connection?.subscribe(uri) ?? Promise.resolve(EMPTY_RESULT);
  }
}
