// This module keeps the log level, subscriptions and streams of each legacy session in memory.
import type { Grant } from '../access/grants/grant.js';
import type { Gateway } from '../gateway/gateway.js';
import type { SubscribeResult } from '../gateway/subscriptions.js';
import type { ClientProfile } from '../mcp/request.js';
import { writeNotification } from '../mcp/write-message.js';
import type { Clock } from '../platform/clock.js';
import type { Reply } from './reply.js';
import { type Caller, sessionIDOf } from './sessions.js';

/** What a legacy client has asked for in its session, beyond what the sealed id holds. */
class SessionState {
  logLevel: string | undefined;
  usedAt: number;
  /** Its stream ended with its token, so its next one says that anything may have changed in between. */
  wasInterrupted = false;
  readonly following = new Map<string, Promise<SubscribeResult>>();
  readonly streams = new Set<Reply>();

  constructor(usedAt: number) {
    this.usedAt = usedAt;
  }

  send(message: string): void {
    for (const stream of this.streams) stream.send(message);
  }

  async follow(
    gateway: Gateway,
    grant: Grant,
    resource: { uri: string; client: ClientProfile },
  ): Promise<SubscribeResult> {
    const { uri } = resource;
    const following =
      this.following.get(uri) ??
      gateway.subscribeToResource(grant, resource, (update) =>
        this.send(writeNotification('notifications/resources/updated', update)),
      );
    this.following.set(uri, following);
    const outcome = await following;
    if (outcome.kind !== 'following' && this.following.get(uri) === following) this.following.delete(uri);
    return outcome;
  }

  unfollow(uri: string): void {
    void this.following.get(uri)?.then((following) => following.kind === 'following' && following.stop());
    this.following.delete(uri);
  }
}

const STATES_PER_GRANT = 256;
export const UNUSED_MS = 3_600_000;

/**
 * States expire, because many clients never end a session. They are bounded for each grant, so that none can push
 * out another's.
 */
export class SessionStates {
  readonly #clock: Clock;
  readonly #byGrant = new Map<string, Map<string | undefined, SessionState>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Finds a state without counting that as a use. */
  peek(grantID: string, sessionID: string | undefined): SessionState | undefined {
    return this.#byGrant.get(grantID)?.get(sessionID);
  }

  find(caller: Caller): SessionState | undefined {
    const state = this.peek(caller.grant.id, sessionIDOf(caller));
    if (state) state.usedAt = this.#clock.monotonic();
    return state;
  }

  require(caller: Caller): SessionState {
    const known = this.find(caller);
    if (known) return known;
    const { grant } = caller;
    this.#makeRoom(grant.id);
    const state = new SessionState(this.#clock.monotonic());
    this.#byGrant.set(grant.id, (this.#byGrant.get(grant.id) ?? new Map()).set(sessionIDOf(caller), state));
    return state;
  }

  revokeGrant(grantID: string): void {
    for (const sessionID of this.#byGrant.get(grantID)?.keys() ?? []) this.end(grantID, sessionID);
  }

  dropUnused(): void {
    for (const [grantID, states] of this.#byGrant) {
      for (const [sessionID, { streams, usedAt }] of states) {
        if (streams.size === 0 && usedAt < this.#clock.monotonic() - UNUSED_MS) this.end(grantID, sessionID);
      }
    }
  }

  /** States with an open stream stay, since the limit on open calls bounds them. */
  #makeRoom(grantID: string): void {
    const idle = [...(this.#byGrant.get(grantID) ?? [])].filter(([, { streams }]) => streams.size === 0);
    if (idle.length < STATES_PER_GRANT) return;
    const [sessionID] = idle.reduce((oldest, next) => (next[1].usedAt < oldest[1].usedAt ? next : oldest));
    this.end(grantID, sessionID);
  }

  end(grantID: string, sessionID: string | undefined): void {
    const states = this.#byGrant.get(grantID);
    const state = states?.get(sessionID);
    for (const uri of state?.following.keys() ?? []) state?.unfollow(uri);
    if (states?.delete(sessionID) && states.size === 0) this.#byGrant.delete(grantID);
  }
}
