// This session store lets any replica serve any request of a legacy session.
import { LRUCache } from 'lru-cache';
import type { LocalState } from '../../endpoint/message-router.js';
import { UNUSED_MS } from '../../endpoint/session-states.js';
import { DEFAULT_LOG_LEVEL, type SessionStore } from '../../endpoint/session-store.js';
import type { Caller } from '../../endpoint/sessions.js';
import { MAX_FOLLOWED } from '../../endpoint/streams.js';
import { rereadGrant } from '../../gateway/live-grant.js';
import { LATEST_LEGACY_VERSION } from '../../mcp/protocol.js';
import type { Timer } from '../../platform/clock.js';
import type { ClusterContext } from '../bus/replicas.js';
import { openRpc, type Rpc } from '../bus/rpc.js';
import {
  changeSessionSettings,
  deleteSessionSettings,
  findSessionSettings,
  keyOf,
  pruneSessionSettings,
  type SessionKey,
  type SessionSettings,
} from './session-settings.js';

type SessionEvent = SessionKey & { readonly hasEnded?: true };

interface CachedSession {
  readonly key: SessionKey;
  /** This is undefined for a session that has asked for nothing, as most have not. */
  readonly settings: Promise<SessionSettings | undefined>;
  isUsed: boolean;
}

const PRUNE_MS = 10 * 60_000;
const RETRY_MS = 1000;
const SESSIONLESS = { version: LATEST_LEGACY_VERSION, capabilities: '{}', info: undefined };

const nameOf = ({ grantID, sessionID }: SessionKey): string => `${grantID} ${sessionID ?? ''}`;

/**
 * The database has each session's settings, and a replica caches them until it hears of a change. The replica that
 * has a session's stream follows its resources.
 */
export class SharedSessions implements SessionStore {
  readonly #context: ClusterContext & LocalState;
  readonly #rpc: Rpc<SessionEvent, void>;
  readonly #cache = new LRUCache<string, CachedSession>({ max: 10_000, ttl: UNUSED_MS });
  readonly #streams = new Set<Caller>();
  readonly #stops: (() => void)[];
  #retry: Timer | undefined;

  constructor(context: ClusterContext & LocalState) {
    const { replicas, clock } = context;
    this.#context = context;
    this.#rpc = openRpc({
      replicas,
      clock,
      subject: 'session',
      handle: (event: SessionEvent) => this.#receive(event),
    });
    this.#stops = [
      // Events may have been missed while a replica was away.
      replicas.watch(() => this.#reload()),
      // A failure only lets a session be kept longer, or noted at the next turn.
      clock.every(PRUNE_MS, () => void this.#prune().catch(() => {})).stop,
    ];
  }

  async findLogLevel(caller: Caller): Promise<string> {
    // This counts as a use of the session's state here, which would otherwise expire.
    this.#context.sessionStates.find(caller);
    return (await this.#read(keyOf(caller)).settings)?.logLevel ?? DEFAULT_LOG_LEVEL;
  }

  async setLogLevel(caller: Caller, logLevel: string): Promise<void> {
    await this.#change(caller, (settings) => ({ ...settings, logLevel }));
  }

  addSubscription(caller: Caller, uri: string): Promise<boolean> {
    return this.#change(caller, (settings) => {
      const uris = [...new Set(settings.uris).add(uri)];
      return uris.length > MAX_FOLLOWED ? undefined : { ...settings, uris };
    });
  }

  async removeSubscription(caller: Caller, uri: string): Promise<void> {
    this.#context.sessionStates.find(caller)?.unfollow(uri);
    await this.#change(caller, ({ logLevel, uris }) =>
      uris.includes(uri) ? { logLevel, uris: uris.filter((other) => other !== uri) } : undefined,
    );
  }

  attachStream(caller: Caller, ended: Promise<unknown>): void {
    this.#streams.add(caller);
    void ended.then(() => this.#streams.delete(caller));
    void this.#follow(keyOf(caller));
  }

  async end(caller: Caller): Promise<void> {
    const key = keyOf(caller);
    this.#endHere(key);
    // Most sessions have no row, and a write would wait for the database's one lock.
    if (await this.#read(key).settings) await deleteSessionSettings(this.#context.store.db, key);
    await this.#publish({ ...key, hasEnded: true });
  }

  /** Stops the timers. It goes on answering the other replicas, which would otherwise wait for it. */
  stop(): void {
    for (const stop of this.#stops.splice(0)) stop();
    this.#retry?.stop();
  }

  /** Resolves when the change holds on every replica, and to false if `change` declined. */
  async #change(
    caller: Caller,
    change: (settings: SessionSettings) => SessionSettings | undefined,
  ): Promise<boolean> {
    const { store, clock } = this.#context;
    const key = keyOf(caller);
    const owned = { ...key, userID: caller.grant.userID };
    const isChanged = await changeSessionSettings(store.db, owned, clock.now(), change);
    await this.#publish(key);
    return isChanged;
  }

  async #publish(event: SessionEvent): Promise<void> {
    await Promise.all([this.#receive(event), this.#rpc.callAll(event)]);
  }

  async #receive({ hasEnded, ...key }: SessionEvent): Promise<void> {
    this.#cache.delete(nameOf(key));
    if (hasEnded) this.#endHere(key);
    else await this.#follow(key);
  }

  #endHere({ grantID, sessionID }: SessionKey): void {
    const { openCalls, sessionStates } = this.#context;
    if (sessionID !== undefined) openCalls.endStreams(grantID, sessionID);
    sessionStates.end(grantID, sessionID);
  }

  #read(key: SessionKey): CachedSession {
    const name = nameOf(key);
    let cached = this.#cache.get(name);
    if (!cached) {
      cached = { key, settings: findSessionSettings(this.#context.store.db, key), isUsed: true };
      this.#cache.set(name, cached);
      cached.settings.catch(() => this.#cache.delete(name));
    }
    cached.isUsed = true;
    return cached;
  }

  /** Drops the subscriptions that a session no longer has. If its stream is here, this makes the missing ones too. */
  async #follow(key: SessionKey): Promise<void> {
    const { store, clock, gateway, sessionStates } = this.#context;
    const state = sessionStates.peek(key.grantID, key.sessionID);
    if (!state) return;
    const stream = [...this.#streams].find((open) => nameOf(keyOf(open)) === nameOf(key));
    try {
      const cached = this.#read(key);
      const uris = (await cached.settings)?.uris ?? [];
      // The stream may be hours old.
      const grant = stream && uris.length > 0 ? await rereadGrant(store, stream.grant) : undefined;
      if (sessionStates.peek(key.grantID, key.sessionID) !== state) return;
      if (this.#cache.peek(nameOf(key)) !== cached) return await this.#follow(key);
      for (const uri of state.following.keys()) if (!uris.includes(uri)) state.unfollow(uri);
      const client = stream?.session?.client ?? SESSIONLESS;
      if (grant) await Promise.all(uris.map((uri) => state.follow(gateway, grant, { uri, client })));
    } catch {
      if (this.#stops.length > 0) this.#retry ??= clock.after(RETRY_MS, () => this.#reload());
    }
  }

  #reload(): void {
    this.#retry?.stop();
    this.#retry = undefined;
    this.#cache.clear();
    for (const stream of this.#streams) void this.#follow(keyOf(stream));
  }

  async #prune(): Promise<void> {
    const { store } = this.#context;
    for (const stream of this.#streams) this.#read(keyOf(stream));
    const used: SessionKey[] = [];
    for (const cached of [...this.#cache.values()]) {
      if (cached.isUsed && (await cached.settings)) used.push(cached.key);
      cached.isUsed = false;
    }
    const { earliest, latest } = await store.readTimeBounds();
    await pruneSessionSettings(store.db, used, { now: latest, before: earliest - UNUSED_MS - PRUNE_MS });
  }
}
