// The services are what every part of a running gateway is given: its store, its keys, its clock and so on.

import type { Setup } from '../access/grants/grant.js';
import type { GrantScope } from '../access/grants/grant-scope.js';
import type { Config } from '../config/config.js';
import type { Site } from '../http/site.js';
import type { Clock } from '../platform/clock.js';
import type { Output } from '../platform/output.js';
import type { RateCounters } from '../platform/rate-counter.js';
import type { Keyring } from '../store/keyring.js';
import type { Presence } from '../store/presence.js';
import type { Store } from '../store/store.js';
import type { BetterAuth } from './better-auth/api.js';
import type { ClientDocuments } from './oauth/clients.js';

export interface Services extends RateCounters {
  readonly config: Pick<
    Config,
    'limits' | 'clientMetadataDocuments' | 'path' | 'dataDir' | 'refreshReuse' | 'refreshReuseSeconds' | 'sso'
  >;
  /** The site that these services answer for. That is `publicSite`, except in the routes of the local URL. */
  readonly site: Site;
  /** Any address that is given to another machine or person is on this site. */
  readonly publicSite: Site;
  readonly setup: Setup;
  readonly grantScope: GrantScope;
  /** Where the gateway's pages are. A private gateway has none. */
  readonly pagesOrigin: string | undefined;
  /** Tells this run of the process from those before it. */
  readonly runID: string;
  readonly store: Store;
  readonly presence: Presence;
  readonly keyring: Keyring;
  readonly clock: Clock;
  readonly output: Output;
  /** Undefined where client ID metadata documents are not taken. */
  readonly clientDocuments: ClientDocuments | undefined;
  /** Loads better-auth when it is first needed. No MCP request needs it. */
  loadBetterAuth(): Promise<BetterAuth>;
}
