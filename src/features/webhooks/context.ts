import type { WebhooksConfig } from '../../config/schema/webhooks.js';
import type { Clock } from '../../platform/clock.js';
import type { Sealer } from '../../store/keyring.js';
import type { Store } from '../../store/store.js';
import type { EventSealer } from './event-sealer.js';

/** What the parts of the inbox run on. */
export interface InboxContext {
  readonly store: Store;
  readonly clock: Clock;
  /** The public origin, which every URL starts with. */
  readonly origin: string;
  readonly sealers: { readonly url: Sealer; readonly signingSecret: Sealer; readonly event: EventSealer };
  config(): WebhooksConfig;
}

export const DAY_MS = 86_400_000;
