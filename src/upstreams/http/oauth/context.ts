// The services that a sign-in to a remote server needs.
import type { Clock } from '../../../platform/clock.js';
import type { Output } from '../../../platform/output.js';
import type { Keyring } from '../../../store/keyring.js';
import type { Store } from '../../../store/store.js';

/** What signing in to a remote server runs on, in the gateway or in a command. */
export interface OAuthContext {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly clock: Clock;
  readonly output: Output;
  /** Where the gateway's pages are. A command and a private gateway have none. */
  readonly pagesOrigin?: string | undefined;
  /** This is called whenever a server refuses the gateway and no refresh can help. */
  onSignInNeeded?(server: string): void;
}
