// Passes a gateway's calls on to the server that `gatehouse connect` runs.
import { listSecrets } from '../../../audit/masking.js';
import type { GatewaySocket } from '../../../client/socket.js';
import { Cancellation } from '../../../mcp/cancellation.js';
import type { ClientRequest } from '../../../mcp/parse-message.js';
import { LATEST_LEGACY_VERSION, META } from '../../../mcp/protocol.js';
import {
  isRawObject,
  type Members,
  type RawJSON,
  type ReadonlyMembers,
  readString,
  writeObject,
} from '../../../mcp/raw-json.js';
import { type Answer, failure, INPUT_MS, type MCPRequest } from '../../../mcp/request.js';
import { splitObject } from '../../../mcp/scan-json.js';
import { writeNotification } from '../../../mcp/write-message.js';
import type { Clock, Timer } from '../../../platform/clock.js';
import { InFlight } from '../../../platform/in-flight.js';
import {
  type Listing,
  type TransportFailure,
  transportFailure,
  type Upstream,
} from '../../../upstreams/upstream.js';

interface Parked {
  readonly owner: string;
  readonly cancellation: Cancellation;
  readonly expiry: Timer;
}

/** The calls that one connection brings for the server. They end with it, those that wait for input too. */
export class ForwardedCalls {
  readonly #upstream: Upstream;
  readonly #socket: GatewaySocket;
  readonly #clock: Clock;
  readonly #open = new InFlight<RawJSON, Cancellation>();
  /** Each key is the `requestState` that continues the call. */
  readonly #parked = new Map<string, Parked>();
  readonly #definitions = new WeakMap<Listing, Map<string | undefined, RawJSON[]>>();

  constructor(upstream: Upstream, socket: GatewaySocket, clock: Clock) {
    this.#upstream = upstream;
    this.#socket = socket;
    this.#clock = clock;
  }

  async forward(message: ClientRequest): Promise<Answer> {
    const { id, method } = message;
    const cancellation = new Cancellation();
    this.#open.set(id, cancellation);
    const request = toRequest(message, cancellation, (name, params) => {
      // The server of a parked call may go on sending, and the gateway would take that for another call's.
      if (this.#open.get(id) !== cancellation) return;
      this.#socket.send(
        writeNotification(name, name === 'notifications/message' ? nameCall(params, id) : params),
      );
    });
    const outcome = await this.#call(request);
    this.#open.take(id);
    if (cancellation.cancelled) return { kind: 'cancelled' };
    if (outcome.kind === 'cancelled') return failure(method, 'unavailable', 'the server dropped the call.');
    return outcome.kind === 'lost' ? failure(method, outcome.code, `${outcome.reason}.`) : outcome;
  }

  cancel(id: RawJSON, reason: string): void {
    this.#open.take(id)?.cancel(reason);
  }

  close(): void {
    const reason = 'the connection to the gateway ended';
    for (const id of this.#open.keys()) this.cancel(id, reason);
    for (const state of [...this.#parked.keys()]) this.#unpark(state)?.cancellation.cancel(reason);
  }

  async #call(request: MCPRequest & { params: Members }): Promise<Answer | TransportFailure> {
    const { params, meta, client, cancellation } = request;
    const owner = meta.get('hub/grant') ?? meta.get('hub/principal') ?? '';
    const requester = { grantID: owner, client };
    const connection = await this.#upstream.connect(requester);
    if (cancellation.cancelled) return { kind: 'cancelled' };
    if (!connection)
      return transportFailure(
        'unavailable',
        'the server has stopped and is being restarted, so the call was not sent',
      );

    const given = readString(params.get('requestState')) ?? '';
    const resumes = this.#parked.get(given)?.owner === owner ? given : undefined;
    // Any other state is the upstream's own, and passes through.
    if (resumes !== undefined) {
      this.#unpark(resumes);
      params.delete('requestState');
    }
    const name = readString(params.get('name') ?? params.get('uri')) ?? '';
    this.#conceal(name, params.get('arguments'));
    const caller = { kind: 'agent', name: owner } as const;
    const access = { userID: meta.get('hub/user') ?? meta.get('hub/principal') ?? '', mayCall: () => false };
    let outcome = await connection.call({ name, request, grantID: owner, caller, access, resumes });
    if (outcome.kind === 'lost' && outcome.resend)
      outcome = (await (await this.#upstream.connect(requester))?.call(outcome.resend.call)) ?? outcome;
    if (outcome.kind !== 'input_required' || outcome.parked === undefined) return outcome;

    const state = outcome.parked;
    this.#parked.set(state, {
      owner,
      cancellation,
      expiry: this.#clock.after(INPUT_MS, () => this.#unpark(state)),
    });
    return { kind: 'input_required', result: new Map(outcome.result).set('requestState', `"${state}"`) };
  }

  #unpark(state: string): Parked | undefined {
    const parked = this.#parked.get(state);
    this.#parked.delete(state);
    parked?.expiry.stop();
    return parked;
  }

  /** Servers log what they get, and their stderr is printed. */
  #conceal(tool: string, args: RawJSON | undefined): void {
    const listing = this.#upstream.list();
    if (!listing || args === undefined) return;
    const byName =
      this.#definitions.get(listing) ??
      new Map(listing.tools.map(({ definition }) => [readName(definition), [definition]]));
    this.#definitions.set(listing, byName);
    this.#upstream.conceal?.(listSecrets(byName.get(tool) ?? [], args));
  }
}

function nameCall(params: ReadonlyMembers, id: RawJSON): Members {
  const own = params.get('_meta');
  const meta = splitObject(own !== undefined && isRawObject(own) ? own : '{}');
  return new Map(params).set('_meta', writeObject(meta.set(META.relatedRequest, id)));
}

function readName(definition: RawJSON): string | undefined {
  return isRawObject(definition) ? readString(splitObject(definition).get('name')) : undefined;
}

function toRequest(
  { method, params, meta }: ClientRequest,
  cancellation: Cancellation,
  notify: MCPRequest['notify'],
): MCPRequest & { params: Members } {
  const take = (key: string): RawJSON | undefined => {
    const value = meta.get(key);
    meta.delete(key);
    return value;
  };
  take(META.version);
  const capabilities = take(META.capabilities) ?? '';
  const token = take(META.progressToken);
  const progress = (members: ReadonlyMembers): void =>
    notify('notifications/progress', new Map([[META.progressToken, token ?? ''], ...members]));
  return {
    method,
    params,
    meta,
    client: {
      // Where a gateway does not say the caller's era, errors are left for it to adapt, as for a legacy one.
      version: readString(meta.get('hub/clientVersion')) ?? LATEST_LEGACY_VERSION,
      capabilities: isRawObject(capabilities) ? capabilities : '{}',
      info: take(META.clientInfo),
    },
    onProgress: token === undefined ? undefined : progress,
    logLevel: readString(take(META.logLevel)),
    notify,
    cancellation,
  };
}
