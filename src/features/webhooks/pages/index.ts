// Webhooks hand their pages to web/ here. The pages also answer while webhooks are off, to say how to switch them on.
import type { FeaturePages } from '../../../web/app.js';
import type { Webhooks } from '../running-webhooks.js';
import { addWebhookEventRoutes } from './event-routes.js';
import { addWebhookURLRoutes } from './url-routes.js';

export function createWebhookPages(webhooks: () => Webhooks | undefined): FeaturePages {
  return {
    addRoutes(router, context) {
      addWebhookURLRoutes(router, { ...context, webhooks });
      addWebhookEventRoutes(router, { ...context, webhooks });
    },
  };
}
