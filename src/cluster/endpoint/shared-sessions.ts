// This session store lets any replica serve any request of a legacy session.
import { LRUCache } from 'lru-cache';
import type { RequestContext } from '../../endpoint/context.js';
import { UNUSED_MS } from '../../endpoint/session-states.js';
import { rereadGrant } from '../../gateway/live-grant.js';
import { LATEST_LEGACY_VERSION } from '../../mcp/protocol.js';
import type { Timer } from '../../platform/clock.js';
import { openRpc, type Rpc } from '../bus/rpc.js';
import type { SpreadContext } from './context.js';
import {
  changeSessionSettings,
  deleteSessionSettings,
  findSessionSettings,
  pruneSessionSettings,
  type SessionKey,
  type SessionSettings,
} from './session-settings.js';

type SessionEvent = SessionKey & { readonly hasEnded?: true };

interface CachedSession {
  readonly key: SessionKey;
  /** Undefined for a session that has asked for nothing, as most have not. */
  readonly settings: Promise<SessionSettings | undefined>;
  isUsed: boolean;
}

const PRUNE_MS = 10 * 60_000;
const RETRY_MS = 1000;
const SESSIONLESS = { version: LATEST_LEGACY_VERSION, capabilities: '{}', info: undefined };

const keyOf = ({ grant, session }: RequestContext): SessionKey => ({
  grantID: grant.id,
  sessionID: session?.id,
});
const nameOf = ({ grantID, sessionID }: SessionKey): string => `${grantID} ${sessionID ?? ''}`;

/**
 * Legacy sessions' log levels and subscriptions, for all replicas. The database has them, each replica
 * remembers them until it hears of a change, and the one that has a session's stream follows its resources.
 */
export class SharedSessions {
  readonly #context: SpreadContext;
  readonly #inquiries: Rpc<SessionEvent, void>;
  readonly #known = new LRUCache<string, CachedSession>({ max: 10_000, ttl: UNUSED_MS });
  readonly #streams = new Set<RequestContext>();
  readonly #stops: (() => void)[];
  #retry: Timer | undefined;

  constructor(context: SpreadContext) {
    const { replicas, clock } = context;
    this.#context = context;
    this.#inquiries = openRpc({
      replicas,
      clock,
      subject: 'session',
      handle: (news: SessionEvent) => this.#hear(news),
    });
    this.#stops = [
      // News may have been missed.
      replicas.watch(() => this.#startOver()),
      // A failure only lets a session be kept longer, or noted at the next turn.
      clock.every(PRUNE_MS, () => void this.#tend().catch(() => {})).stop,
    ];
  }

  async findLogLevel(exchange: RequestContext): Promise<string | undefined> {
    return (await this.#read(keyOf(exchange)).settings)?.logLevel;
  }

  /** Resolves when it holds on every replica, and to false if `change` declined. */
  async change(
    exchange: RequestContext,
    change: (wishes: SessionSettings) => SessionSettings | undefined,
  ): Promise<boolean> {
    const { store, clock } = this.#context;
    const key = keyOf(exchange);
    const isChanged = await changeSessionSettings(
      store.db,
      { ...key, userID: exchange.grant.userID },
      clock.now(),
      change,
    );
    await this.#tell(key);
    return isChanged;
  }

  async end(exchange: RequestContext): Promise<void> {
    const key = keyOf(exchange);
    // Most have no row, and a write would wait for the database's one lock.
    if (await this.#read(key).settings) await deleteSessionSettings(this.#context.store.db, key);
    await this.#tell({ ...key, hasEnded: true });
  }

  /** Follows the session's resources here, while this stream of it lasts. */
  serveStream(exchange: RequestContext, ended: Promise<unknown>): void {
    this.#streams.add(exchange);
    void ended.then(() => this.#streams.delete(exchange));
    void this.#follow(keyOf(exchange));
  }

  /** Stops the timers. It goes on answering the other replicas, which would otherwise wait for it. */
  stop(): void {
    for (const stop of this.#stops.splice(0)) stop();
    this.#retry?.stop();
  }

  async #tell(news: SessionEvent): Promise<void> {
    await Promise.all([this.#hear(news), this.#inquiries.callAll(news)]);
  }

  async #hear({ hasEnded, ...key }: SessionEvent): Promise<void> {
    const { openCalls, sessionStates } = this.#context;
    this.#known.delete(nameOf(key));
    if (!hasEnded) return this.#follow(key);
    if (key.sessionID !== undefined) openCalls.endStreams(key.grantID, key.sessionID);
    sessionStates.end(key.grantID, key.sessionID);
  }

  #read(key: SessionKey): CachedSession {
    const name = nameOf(key);
    let known = this.#known.get(name);
    if (!known) {
      known = { key, settings: findSessionSettings(this.#context.store.db, key), isUsed: true };
      this.#known.set(name, known);
      known.settings.catch(() => this.#known.delete(name));
    }
    known.isUsed = true;
    return known;
  }

  /** Lets go of what a session no longer wants, and if it has a stream here, follows all that it does. */
  async #follow(key: SessionKey): Promise<void> {
    const { store, clock, gateway, sessionStates } = this.#context;
    const state = sessionStates.peek(key.grantID, key.sessionID);
    if (!state) return;
    const stream = [...this.#streams].find((open) => nameOf(keyOf(open)) === nameOf(key));
    try {
      const known = this.#read(key);
      const uris = (await known.settings)?.uris ?? [];
      // The stream may be hours old.
      const grant = stream && uris.length > 0 ? await rereadGrant(store, stream.grant) : undefined;
      if (sessionStates.peek(key.grantID, key.sessionID) !== state) return;
      if (this.#known.peek(nameOf(key)) !== known) return await this.#follow(key);
      for (const uri of state.following.keys()) if (!uris.includes(uri)) state.unfollow(uri);
      const client = stream?.session?.client ?? SESSIONLESS;
      if (grant) await Promise.all(uris.map((uri) => state.follow(gateway, grant, { uri, client })));
    } catch {
      if (this.#stops.length > 0) this.#retry ??= clock.after(RETRY_MS, () => this.#startOver());
    }
  }

  #startOver(): void {
    this.#retry?.stop();
    this.#retry = undefined;
    this.#known.clear();
    for (const stream of this.#streams) void this.#follow(keyOf(stream));
  }

  async #tend(): Promise<void> {
    const { store } = this.#context;
    for (const stream of this.#streams) this.#read(keyOf(stream));
    const used: SessionKey[] = [];
    for (const known of [...this.#known.values()]) {
      if (known.isUsed && (await known.settings)) used.push(known.key);
      known.isUsed = false;
    }
    const { earliest, latest } = await store.readTimeBounds();
    await pruneSessionSettings(store.db, used, { now: latest, before: earliest - UNUSED_MS - PRUNE_MS });
  }
}
