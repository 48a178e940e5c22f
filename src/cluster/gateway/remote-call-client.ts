// This is the calling side of a call whose connection another replica owns.
import type { Answer } from '../../mcp/request.js';
import { InFlight } from '../../platform/in-flight.js';
import {
  type Call,
  type PlacedConnection,
  type TransportFailure,
  transportFailure,
} from '../../upstreams/upstream.js';
import type { Mailbox } from '../bus/mailbox.js';
import type { Replicas } from '../bus/replicas.js';
import {
  type ConnectionLocation,
  openCallMailboxes,
  packCall,
  type ToCaller,
  type ToOwner,
  unpackOutcome,
} from './call-messages.js';

interface PendingCall {
  readonly id: number;
  readonly owner: string;
  readonly call: Call;
  readonly settle: (outcome: Answer | TransportFailure) => void;
  /** This is set once the round has ended with the call parked. */
  withdraw?: () => void;
}

const CUT_OFF = transportFailure(
  'unavailable',
  'the replica of the gateway that holds the server went out of reach during the call, which may or may not have run',
);
const NOT_SENT: TransportFailure = {
  ...transportFailure(
    'unavailable',
    'the replica of the gateway that holds the server has gone, so the call was not sent',
  ),
  unsent: true,
};

/** Takes calls that have passed this replica's call path to the replica that owns their connection. */
export class RemoteCallClient {
  readonly #replicas: Replicas;
  readonly #toOwner: Mailbox<ToOwner>;
  readonly #open = new InFlight<number, PendingCall>();
  readonly #stops: (() => void)[];
  #lastID = 0;

  constructor(replicas: Replicas) {
    const { toOwner, toCaller } = openCallMailboxes(replicas);
    this.#replicas = replicas;
    this.#toOwner = toOwner;
    this.#stops = [
      toCaller.receive((message, from) => this.#receive(message, from)),
      replicas.watch((replica, isPresent) => {
        if (isPresent) void toOwner.send(replica, { type: 'abandon', id: this.#lastID });
        else for (const { id, owner } of this.#open.values()) if (owner === replica) this.#end(id, CUT_OFF);
      }),
    ];
  }

  connect(server: string, place: ConnectionLocation): PlacedConnection {
    const { replica, handshake } = place;
    const { protocolVersion, features } = handshake;
    const brief = { ...place, handshake: { protocolVersion, features } };
    return { replica, handshake, call: (call, secrets = []) => this.#send(server, brief, call, secrets) };
  }

  /** Resolves to undefined if that replica has gone. It rejects if the database cannot say. */
  reach(server: string, place: ConnectionLocation): PlacedConnection | Promise<PlacedConnection | undefined> {
    if (this.#replicas.list().includes(place.replica)) return this.connect(server, place);
    return this.#replicas
      .isPresent(place.replica)
      .then((isPresent) => (isPresent ? this.connect(server, place) : undefined));
  }

  close(): void {
    for (const stop of this.#stops) stop();
    for (const { id } of this.#open.values()) this.#end(id, CUT_OFF);
  }

  #send(
    server: string,
    place: ConnectionLocation,
    call: Call,
    secrets: readonly string[],
  ): Promise<Answer | TransportFailure> {
    const { replica: owner } = place;
    const { cancellation } = call.request;
    if (cancellation.cancelled) return Promise.resolve({ kind: 'cancelled' });
    // Nothing would end a call to a replica that has already been reported gone.
    if (!this.#replicas.list().includes(owner)) return Promise.resolve(offerResend(NOT_SENT, call));
    const id = ++this.#lastID;
    return new Promise((settle) => {
      this.#open.set(id, { id, owner, call, settle });
      // A call that has ended counts against no limit, so it must not stay in the queue.
      const isOpen = (): boolean => this.#open.get(id) !== undefined;
      void this.#toOwner
        .send(owner, { type: 'call', id, server, place, call: packCall(call), secrets }, isOpen)
        .then((wasSent) => wasSent || this.#end(id, CUT_OFF));
      cancellation.onCancel((reason) => {
        if (this.#end(id, { kind: 'cancelled' }))
          void this.#toOwner.send(owner, { type: 'cancel', id, reason });
      });
    });
  }

  #receive(message: ToCaller, from: string): void {
    if (message.type === 'closed') return void this.#failUnread(from, message.id);
    const pending = this.#open.get(message.id);
    if (pending?.owner !== from) return;
    const { id, call } = pending;
    if (message.type === 'progress') call.request.onProgress?.(new Map(message.params));
    else if (message.type === 'notify') call.request.notify(message.method, new Map(message.params));
    else if (message.type === 'withdrawn') this.#end(id, CUT_OFF);
    else {
      const outcome = unpackOutcome(message.outcome);
      if (outcome.kind !== 'input_required' || outcome.parked === undefined) {
        this.#end(id, outcome.kind === 'lost' ? offerResend(outcome, call) : outcome);
        return;
      }
      // It stays open, since a parked call still talks and can still be cancelled.
      const withdrawn = new Promise<void>((resolve) => {
        pending.withdraw = resolve;
      });
      pending.settle({ ...outcome, withdrawn });
    }
  }

  #failUnread(from: string, lastReadID: number): void {
    for (const { id, owner, call } of this.#open.values())
      if (owner === from && id > lastReadID) this.#end(id, offerResend(NOT_SENT, call));
  }

  /** Returns false if the call had ended. */
  #end(id: number, outcome: Answer | TransportFailure): boolean {
    const pending = this.#open.take(id);
    pending?.settle(outcome);
    pending?.withdraw?.();
    return pending !== undefined;
  }
}

/** Only a call that has certainly not run may be sent again. */
function offerResend(outcome: TransportFailure, call: Call): TransportFailure {
  return outcome.unsent ? { ...outcome, resend: { call, needs: [] } } : outcome;
}
