// A feature can add these parts to the core's pages. The core asks each feature for them, and imports none.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { User } from '../access/users/user.js';
import type { Services } from '../auth/services.js';
import type { ServerCatalog } from '../gateway/catalog/server-catalog.js';

export interface PageParts {
  /** Gives a button for the sign-in pages, which leads on to `next`. A feature that is off gives none. */
  signInButton?(services: Services, next: string): JSX.Element | undefined;
  /** Gives a card for the Account page. A feature that is off gives none. */
  accountCard?(services: Services, user: User): Promise<JSX.Element | undefined>;
  /** Says what the feature would undo of an admin's changes to a user. A feature that is off says nothing. */
  warnAboutUser?(services: Services, user: User): Promise<UserWarnings | undefined>;
  /** Answers only for a server that the feature runs itself. */
  describeServer?(server: ServerCatalog): FeatureServer | undefined;
}

export interface UserWarnings {
  /** This says which of their saved level and groups will not last. */
  readonly now?: string | undefined;
  /** This says why removing them would not keep them out. */
  readonly ifRemoved?: string | undefined;
}

/** Says how the Servers pages show a server that a feature runs. */
export interface FeatureServer {
  /** Names its kind in the list of servers. */
  readonly label: string;
  /** An admin gets this button and this note in place of the Restart button. */
  readonly button: { readonly href: string; readonly label: string };
  readonly note: string;
  /** Gives the answer to a request to restart it. */
  refuseRestart(): Error;
}
