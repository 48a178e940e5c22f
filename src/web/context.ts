// These types describe what the pages are given, and what the router keeps for each request.
import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Level } from '../access/users/user.js';
import type { SessionUser } from '../auth/login/sessions.js';
import type { Services } from '../auth/services.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { Gateway } from '../gateway/gateway.js';
import type { PageParts } from './page-parts.js';

export interface AppEnv {
  Bindings: HttpBindings;
  Variables: {
    /** The dashboard's navigation, in order. */
    navigation: readonly NavLink[];
    /** The page is rendered for this user, once the session has been looked up. */
    session?: SessionUser | undefined;
    formBody?: Promise<string | undefined>;
    receipt?: Receipt;
  };
}

/** If its form is sent again, a post leads to this page with this notice. */
export interface Receipt {
  readonly location: string;
  readonly notice: { readonly role: 'status' | 'alert'; readonly text: string };
}

export interface PageContext {
  readonly services: Services;
  /** Resolves to undefined for a body that is larger than `limits.formBytes`. */
  readForm(request: IncomingMessage): Promise<string | undefined>;
  /** Tells the operator of a fault that is not the caller's. */
  report(error: unknown, path: string): void;
  readonly catalog: Catalog;
  readonly gateway: Gateway;
  readonly features: readonly PageParts[];
  /** Returns 0 if this address may start another sign-in, and otherwise the seconds to wait. */
  limitSignIns(request: IncomingMessage): number;
  /** Signed-in browsers have a rate limit of their own, so that strangers cannot use it up. */
  limitSessionSignIns(request: IncomingMessage): number;
  /** This rate limit covers the challenges for signing in with a passkey, each of which is stored. */
  limitChallenges(request: IncomingMessage): number;
  /** This rate limit covers entered approval codes, and also counts all addresses together. */
  limitGuesses(request: IncomingMessage): number;
}

/** How a page appears in the dashboard's navigation. */
export interface NavItem {
  readonly label: string;
  /** The pages of a group share one link, which leads to the first of them. They then appear as tabs. */
  readonly group?: 'Servers' | 'Clients' | 'Settings';
  /** Items are sorted by this. The positions are ten apart, so that a new item fits between two others. */
  readonly position: number;
  /** Hides the item from some of the users who may open the page. */
  isShown?(session: SessionUser): boolean;
  /** Gives the number that is shown beside the label. */
  count?(session: SessionUser): Promise<number>;
}

export interface NavLink extends NavItem {
  readonly path: string;
  readonly levels: readonly Level[];
}
