// The session store keeps what a legacy client has asked for in its session: a log level and subscriptions.
import type { OpenCalls } from './open-calls.js';
import type { SessionStates } from './session-states.js';
import type { Caller } from './sessions.js';

export interface SessionStore {
  /** Answers at once where it can, because every legacy call asks. */
  findLogLevel(caller: Caller): string | Promise<string>;
  setLogLevel(caller: Caller, level: string): Promise<void>;
  /** Records a subscription that this process has made. Resolves to false if the session has too many. */
  addSubscription(caller: Caller, uri: string): Promise<boolean>;
  removeSubscription(caller: Caller, uri: string): Promise<void>;
  /** Has this process follow the session's resources until its stream has `ended`. */
  attachStream(caller: Caller, ended: Promise<unknown>): void;
  /** Ends the session's streams and forgets its settings. */
  end(caller: Caller): Promise<void>;
  stop(): void;
}

export const DEFAULT_LOG_LEVEL = 'info';

/** A lone gateway serves every request of a session, so the state in its memory is all there is. */
export function createLocalSessionStore(states: SessionStates, openCalls: OpenCalls): SessionStore {
  return {
    findLogLevel: (caller) => states.find(caller)?.logLevel ?? DEFAULT_LOG_LEVEL,
    async setLogLevel(caller, level) {
      states.require(caller).logLevel = level;
    },
    addSubscription: async () => true,
    removeSubscription: async (caller, uri) => states.find(caller)?.unfollow(uri),
    attachStream() {},
    async end({ grant, session }) {
      if (session) openCalls.endStreams(grant.id, session.id);
      states.end(grant.id, session?.id);
    },
    stop() {},
  };
}
