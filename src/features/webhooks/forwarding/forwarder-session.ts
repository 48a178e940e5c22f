// The gateway's state for one connected `gatehouse forward`.

import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Grant } from '../../../access/grants/grant.js';
import { LAST_USE_MS, noteLastUse } from '../../../audit/audit-trail.js';
import { messageOf } from '../../../platform/operator-error.js';
import { SerialQueue } from '../../../platform/serial-queue.js';
import { printable } from '../../../platform/text.js';
import { type InboxChange, InboxError, type WebhookURL } from '../inbox/model.js';
import type { ForwardingContext } from './context.js';
import { Dispatcher } from './dispatcher.js';
import type { ConnectedForwarder } from './forwarder-presence.js';
import { ForwarderSocket } from './forwarder-socket.js';
import { describeHolder } from './leases.js';
import {
  asksBeforeForwarding,
  coversForwarding,
  type PermissionWatch,
  watchPermission,
} from './permission.js';
import { CLOSE, type Hello, type PortRequest } from './wire.js';

interface SessionOptions {
  readonly grant: Grant;
  readonly webSocket: WebSocket;
  readonly socket: Socket;
  /** Ends this forwarder's earlier session, whose socket may be dead without the gateway knowing. */
  replace(forwarderID: string): Promise<unknown>;
  onEnd(): void;
}

const LOSSES = {
  ended: [CLOSE.revoked, 'the token was revoked or has expired'],
  narrowed: [CLOSE.narrowed, 'the token no longer has webhooks:forward, or now has to ask for it'],
  suspended: [CLOSE.tryAgain, "the token's user is suspended"],
  unknown: [CLOSE.tryAgain, 'the token could not be checked'],
} as const;

/** One connection of `gatehouse forward`, with a dispatcher for the URL of each of its ports. */
export class ForwarderSession implements ConnectedForwarder {
  readonly userID: string;
  forwarderID: string | undefined;
  readonly #context: ForwardingContext;
  readonly #socket: ForwarderSocket;
  readonly #permission: PermissionWatch;
  readonly #dispatchers = new Map<number, { readonly channelID: string; readonly dispatcher: Dispatcher }>();
  #hello: Hello | undefined;
  readonly #queue = new SerialQueue();
  #isLeaving = false;

  constructor(context: ForwardingContext, { grant, webSocket, socket, replace, onEnd }: SessionOptions) {
    this.userID = grant.userID;
    this.#context = context;
    const unregister = context.presence.register(this);
    const noteUse = (): void => noteLastUse(context.store.db, grant.id, context.clock.now());
    const lastUseTimer = context.clock.every(LAST_USE_MS, noteUse);
    noteUse();
    const unsubscribe = context.store.subscribe('webhook-url-changed', (payload) => {
      const { userID, channelID }: InboxChange = JSON.parse(payload);
      if (userID === this.userID) this.#enqueue(() => this.#followURL(channelID));
    });
    this.#socket = new ForwarderSocket(webSocket, socket, context.clock, {
      onHello: (hello) =>
        this.#enqueue(async () => {
          await Promise.all([replace(hello.id), context.presence.replace(this.userID, hello.id)]);
          this.forwarderID = hello.id;
          await this.#permission.checked;
          await this.#attachAll(hello);
        }),
      onLeave: () => void (this.#isLeaving || this.finish().then(() => this.close(CLOSE.done, 'goodbye'))),
      onEnd: () => {
        this.#isLeaving = true;
        this.#permission.stop();
        lastUseTimer.stop();
        unsubscribe();
        unregister();
        void this.#forEachDispatcher((dispatcher) => dispatcher.abort()).then(onEnd);
      },
    });
    const isEnough = (now: Grant): boolean => coversForwarding(now.rules) && !asksBeforeForwarding(now);
    this.#permission = watchPermission(context, grant.id, isEnough, (loss) => {
      const [code, reason] = LOSSES[loss];
      this.#socket.close(code, reason);
    });
  }

  /** Resolves when the deliveries in progress are stored. No more follow. */
  finish(): Promise<unknown> {
    this.#isLeaving = true;
    return this.#forEachDispatcher((dispatcher) => dispatcher.stop());
  }

  closeAsReplaced(): Promise<unknown> {
    return this.close(CLOSE.tryAgain, 'the forwarder has connected again');
  }

  closeAsRestricted(): Promise<unknown> {
    return this.close(CLOSE.narrowed, 'the "ask" or "policy" under "webhooks" now restricts forwarding');
  }

  close(code: number, reason: string): Promise<unknown> {
    this.#socket.close(code, reason);
    return this.#forEachDispatcher((dispatcher) => dispatcher.ended);
  }

  #forEachDispatcher(act: (dispatcher: Dispatcher) => Promise<void>): Promise<unknown> {
    return Promise.all([...this.#dispatchers.values()].map(({ dispatcher }) => act(dispatcher)));
  }

  #enqueue(task: () => Promise<void>): void {
    this.#queue
      .run(() => (this.#isLeaving ? undefined : task()))
      .catch((error) => {
        if (error instanceof InboxError) return this.#socket.refuse(error.message);
        this.#context.output.warn(`a webhook forwarder could not be attached: ${messageOf(error)}`);
        this.#socket.close(CLOSE.tryAgain, 'the gateway cannot use its store now');
      });
  }

  async #attachAll(hello: Hello): Promise<void> {
    this.#hello = hello;
    for (const requested of hello.ports) {
      if (this.#isLeaving) return;
      const url = await this.#openURL(requested);
      if (url) this.#attach(hello, requested, url);
      else this.#socket.send({ type: 'no-url', port: requested.port });
    }
  }

  async #openURL({ port, create }: PortRequest): Promise<WebhookURL | undefined> {
    const { inbox, findRestriction } = this.#context;
    const restriction = create && findRestriction('create_webhook_url');
    if (create && !restriction) return (await inbox.createURL(this.userID, port, create)).url;
    const url = await inbox.findURLByPort(this.userID, port);
    if (create && (!url || Object.keys(create).length > 0))
      throw new InboxError(
        `Making or changing a URL is restricted by ${restriction}. ` +
          `Set up port ${port} with create_webhook_url or the dashboard, and forward it without a URL's options.`,
      );
    return url;
  }

  /** A port's URL may be deleted, and a new one made for it, while the command runs. */
  async #followURL(channelID: string): Promise<void> {
    if (!this.#hello) return;
    const url = await this.#context.inbox.findURL(this.userID, channelID);
    for (const requested of this.#hello.ports) {
      const attached = this.#dispatchers.get(requested.port);
      const isNew = url?.port === requested.port && attached?.channelID !== channelID;
      if (!isNew && (url || attached?.channelID !== channelID)) continue;
      await attached?.dispatcher.abort();
      this.#dispatchers.delete(requested.port);
      if (url) this.#attach(this.#hello, requested, url);
      else this.#socket.send({ type: 'no-url', port: requested.port });
    }
  }

  #attach({ id, host, pid }: Hello, { port, lastTry }: PortRequest, url: WebhookURL): void {
    if (this.#isLeaving || this.#dispatchers.has(port)) return;
    const since = this.#context.clock.now();
    const holder = { id, host: printable(host), pid, since, kind: 'command', port } as const;
    const dispatcher = new Dispatcher(this.#context, {
      userID: this.userID,
      channelID: url.id,
      holder: () => holder,
      deliverer: this.#socket.createDeliverer(port),
      lastTry,
      onLease: (other) => {
        const otherHolder = other && describeHolder(other);
        this.#socket.send({ type: 'attached', port, url: url.url, policy: url.policy, otherHolder });
      },
    });
    this.#dispatchers.set(port, { channelID: url.id, dispatcher });
  }
}
