import type { HooksRoute } from './hooks-route.js';
import type { Webhooks } from './webhooks.js';

export interface ServedWebhooks extends Webhooks {
  readonly serveHook: HooksRoute;
}

/** Undefined while webhooks are off, which a reload can change. */
export type FindWebhooks = () => ServedWebhooks | undefined;

export const WEBHOOKS_OFF = JSON.stringify({
  error: 'not_found',
  error_description: 'Webhooks are off here. The operator can add "webhooks": {} to the config.',
});
