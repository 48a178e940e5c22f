// This is the owner replica's side of a call that arrived at another replica.
import { Cancellation } from '../../mcp/cancellation.js';
import type { ReadonlyMembers } from '../../mcp/raw-json.js';
import type { Answer } from '../../mcp/request.js';
import { InFlight } from '../../platform/in-flight.js';
import {
  type Call,
  type PlacedConnection,
  type TransportFailure,
  transportFailure,
  type Upstream,
} from '../../upstreams/upstream.js';
import { LossyQueue, type Mailbox } from '../bus/mailbox.js';
import type { Replicas } from '../bus/replicas.js';
import {
  type CallMessage,
  type ConnectionLocation,
  openCallMailboxes,
  packOutcome,
  type ToCaller,
  type ToOwner,
  unpackCall,
} from './call-messages.js';

interface ServedCall {
  readonly id: number;
  readonly caller: string;
  readonly cancellation: Cancellation;
  isAnswered?: true;
  /** Resolves when its round's answer has left. */
  answered?: Promise<void>;
}

const NOT_CONNECTED: TransportFailure = {
  ...transportFailure('unavailable', 'the connection to the server has ended, so the call was not sent'),
  unsent: true,
};
const FAILED = transportFailure(
  'unavailable',
  'the replica that holds the server failed on the call, which may have run',
);

/** These calls have been authorized and audited where they arrived, so the server only sends them. */
export class RemoteCallServer {
  readonly #replicas: Replicas;
  readonly #findUpstream: (server: string) => Upstream | undefined;
  readonly #toCaller: Mailbox<ToCaller>;
  readonly #notifications: LossyQueue<ToCaller>;
  readonly #calls = new InFlight<string, ServedCall>();
  /** The highest id among each caller's calls. */
  readonly #lastRead = new Map<string, number>();
  readonly #stops: (() => void)[];
  #isRefusing = false;
  /** These refusals have not been sent yet. The list is undefined once they have. */
  #refused: (() => void)[] | undefined = [];

  constructor(replicas: Replicas, findUpstream: (server: string) => Upstream | undefined) {
    const { toOwner, toCaller } = openCallMailboxes(replicas);
    this.#replicas = replicas;
    this.#findUpstream = findUpstream;
    this.#toCaller = toCaller;
    this.#notifications = new LossyQueue(toCaller);
    this.#stops = [
      toOwner.receive((message, from) => this.#receive(message, from)),
      replicas.watch((replica, isPresent) => isPresent || this.#abandon(replica, Infinity)),
    ];
  }

  /** Keeps serving until the calls in flight have finished. It then refuses new ones, and waits for the rest. */
  async drain(): Promise<void> {
    const finish = () => Promise.all(this.#calls.values().map(({ answered }) => answered));
    await finish();
    this.#isRefusing = true;
    await finish();
  }

  /** Call this once the others know that the tunnels are moving. Any sooner, a refused call would only come back. */
  returnRefusedCalls(): void {
    for (const sendBack of this.#refused ?? []) sendBack();
    this.#refused = undefined;
  }

  /** Calls may still be on their way here, and their callers can send those elsewhere. */
  close(): void {
    for (const stop of this.#stops) stop();
    for (const caller of this.#replicas.list())
      void this.#toCaller.send(caller, { type: 'closed', id: this.#lastRead.get(caller) ?? 0 });
  }

  #receive(message: ToOwner, caller: string): void {
    const { id } = message;
    if (message.type === 'abandon') this.#abandon(caller, id);
    else if (message.type === 'cancel')
      this.#calls.get(`${caller} ${id}`)?.cancellation.cancel(message.reason);
    else {
      this.#lastRead.set(caller, Math.max(id, this.#lastRead.get(caller) ?? 0));
      const served: ServedCall = { id, caller, cancellation: new Cancellation() };
      this.#calls.set(`${caller} ${id}`, served);
      served.answered = this.#serve(served, message);
    }
  }

  /** A parked call is left waiting, since its client may retry through any replica. */
  #abandon(replica: string, upTo: number): void {
    for (const { id, caller, cancellation, isAnswered } of this.#calls.values())
      if (caller === replica && id <= upTo && !isAnswered)
        cancellation.cancel("the caller's replica has gone");
  }

  async #serve(served: ServedCall, message: CallMessage): Promise<void> {
    const { id, caller, cancellation } = served;
    const call = unpackCall(message.call, {
      cancellation,
      onProgress: (params) => this.#notifications.send(caller, { type: 'progress', id, params: [...params] }),
      notify: (method: string, params: ReadonlyMembers) =>
        this.#notifications.send(caller, { type: 'notify', id, method, params: [...params] }),
    });
    // Nothing would cancel the call of a replica that is not seen to be there.
    const isTaken = !this.#isRefusing && this.#replicas.list().includes(caller);
    if (this.#isRefusing) await new Promise<void>((resolve) => this.#refused?.push(resolve) ?? resolve());
    const outcome = await (isTaken ? this.#call(message, call).catch(() => FAILED) : NOT_CONNECTED);
    served.isAnswered = true;
    await this.#toCaller.send(caller, { type: 'outcome', id, outcome: packOutcome(outcome) });
    if (outcome.kind !== 'input_required' || outcome.parked === undefined)
      this.#calls.take(`${caller} ${id}`);
    else
      void outcome.withdrawn?.then(() => {
        this.#calls.take(`${caller} ${id}`);
        return this.#toCaller.send(caller, { type: 'withdrawn', id });
      });
  }

  async #call({ server, place, secrets }: CallMessage, call: Call): Promise<Answer | TransportFailure> {
    const { grantID, access, request } = call;
    const upstream = this.#findUpstream(server);
    const requester = { grantID, client: request.client, ...(access && { userID: access.userID }) };
    const connection = await upstream?.connect(requester);
    if (request.cancellation.cancelled) return { kind: 'cancelled' };
    if (!connection || !isAt(place, connection)) return NOT_CONNECTED;
    upstream?.conceal?.(secrets);
    return connection.call(call);
  }
}

/** The caller's gate has judged the connection that it knew of, and no other may take the call. */
function isAt({ connectionID, handshake }: ConnectionLocation, connection: PlacedConnection): boolean {
  return (
    connection.replica === undefined &&
    connection.id === connectionID &&
    handshake.features.every((feature) => connection.handshake.features.includes(feature))
  );
}
