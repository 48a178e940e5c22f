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
import { LossyQueue } from '../bus/lossy-queue.js';
import type { Mailbox } from '../bus/mailbox.js';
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
  served?: Promise<void>;
}

const NOT_HELD: TransportFailure = {
  ...transportFailure('unavailable', 'the connection to the server has ended, so the call was not sent'),
  unsent: true,
};
const FAILED = transportFailure(
  'unavailable',
  'the replica that holds the server failed on the call, which may have run',
);

/** Puts other replicas' calls on this one's connections. They have taken the call path there, so none does here. */
export class RemoteCallServer {
  readonly #replicas: Replicas;
  readonly #findUpstream: (server: string) => Upstream | undefined;
  readonly #toCaller: Mailbox<ToCaller>;
  readonly #trickle: LossyQueue<ToCaller>;
  readonly #held = new InFlight<string, ServedCall>();
  /** The highest id among each caller's calls. */
  readonly #lastRead = new Map<string, number>();
  readonly #stops: (() => void)[];
  #isRefusing = false;
  /** The calls that have been refused, and not been told yet. Undefined once they have. */
  #refused: (() => void)[] | undefined = [];

  constructor(replicas: Replicas, findUpstream: (server: string) => Upstream | undefined) {
    const { toHolder, toCaller } = openCallMailboxes(replicas);
    this.#replicas = replicas;
    this.#findUpstream = findUpstream;
    this.#toCaller = toCaller;
    this.#trickle = new LossyQueue(toCaller);
    this.#stops = [
      toHolder.receive((message, from) => this.#receive(message, from)),
      replicas.watch((replica, isPresent) => isPresent || this.#abandon(replica, Infinity)),
    ];
  }

  /** Serves on while its calls in flight finish, and then refuses new ones while those that came meanwhile do. */
  async drain(): Promise<void> {
    const finish = () => Promise.all(this.#held.values().map(({ served }) => served));
    await finish();
    this.#isRefusing = true;
    await finish();
  }

  /** For when the others have been told that its services move. Sooner, a refused call would only come back. */
  sendBackRefused(): void {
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
      this.#held.get(`${caller} ${id}`)?.cancellation.cancel(message.reason);
    else {
      this.#lastRead.set(caller, Math.max(id, this.#lastRead.get(caller) ?? 0));
      const held: ServedCall = { id, caller, cancellation: new Cancellation() };
      this.#held.set(`${caller} ${id}`, held);
      held.served = this.#serve(held, message);
    }
  }

  /** A parked call is left waiting, since its client may retry through any replica. */
  #abandon(replica: string, upTo: number): void {
    for (const { id, caller, cancellation, isAnswered } of this.#held.values())
      if (caller === replica && id <= upTo && !isAnswered)
        cancellation.cancel("the caller's replica has gone");
  }

  async #serve(held: ServedCall, message: CallMessage): Promise<void> {
    const { id, caller, cancellation } = held;
    const call = unpackCall(message.call, {
      cancellation,
      onProgress: (params) => this.#trickle.send(caller, { type: 'progress', id, params: [...params] }),
      notify: (method: string, params: ReadonlyMembers) =>
        this.#trickle.send(caller, { type: 'notify', id, method, params: [...params] }),
    });
    // Nothing would cancel the call of a replica that is not seen to be there.
    const isTaken = !this.#isRefusing && this.#replicas.list().includes(caller);
    if (this.#isRefusing) await new Promise<void>((resolve) => this.#refused?.push(resolve) ?? resolve());
    const outcome = await (isTaken ? this.#call(message, call).catch(() => FAILED) : NOT_HELD);
    held.isAnswered = true;
    await this.#toCaller.send(caller, { type: 'outcome', id, outcome: packOutcome(outcome) });
    if (outcome.kind !== 'input_required' || outcome.parked === undefined) this.#held.take(`${caller} ${id}`);
    else
      void outcome.withdrawn?.then(() => {
        this.#held.take(`${caller} ${id}`);
        return this.#toCaller.send(caller, { type: 'withdrawn', id });
      });
  }

  async #call({ server, place, secrets }: CallMessage, call: Call): Promise<Answer | TransportFailure> {
    const { grantID, access, request } = call;
    const upstream = this.#findUpstream(server);
    const asker = { grantID, client: request.client, ...(access && { userID: access.userID }) };
    const connection = await upstream?.connect(asker);
    if (request.cancellation.cancelled) return { kind: 'cancelled' };
    if (!connection || !isAt(place, connection)) return NOT_HELD;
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
