// Puts the inbox, its route, its forwarding and its tools together.
import { createBearerCheck } from '../../auth/bearer.js';
import type { Services } from '../../auth/services.js';
import type { WebhooksConfig } from '../../config/schema/webhooks.js';
import { messageOf } from '../../platform/operator-error.js';
import { startUpkeep } from '../../platform/upkeep.js';
import type { Upstream } from '../../upstreams/upstream.js';
import { createForwarding } from './forwarding/forwarding-service.js';
import { createHooksRoute } from './hooks-route.js';
import { openInbox } from './inbox/open-inbox.js';
import { startWebhooksUpstream } from './tools/upstream.js';
import type { ServedWebhooks } from './webhook-routes.js';

export interface WebhookOptions {
  readonly services: Services;
  /** The ports that the gateway listens on, and so never delivers to. */
  readonly ownPorts: readonly number[];
}

export interface RunningWebhooks extends ServedWebhooks {
  reconfigure(config: WebhooksConfig): void;
  startUpstream(): Upstream;
  /** For the start of a shutdown, which would otherwise wait for every open wait to run out. */
  endWaits(): Promise<void>;
  stop(): Promise<void>;
}

/** Puts the inbox, its route, its forwarding and its tools together. */
export function startWebhooks(
  { services, ownPorts }: WebhookOptions,
  first: WebhooksConfig,
): RunningWebhooks {
  const { store, replicas, keyring, site, setup, clock, output } = services;
  let config = first;
  const inbox = openInbox({ store, keyring, clock, origin: site.origin, config: () => config });
  const checkBearer = createBearerCheck(store, setup, clock);
  const forwarding = createForwarding({ store, replicas, inbox, clock, output, checkBearer, ownPorts });
  const upkeep = startUpkeep(clock, inbox.prune, (error) =>
    output.warn(`pruning webhook events failed: ${messageOf(error)}`),
  );
  upkeep.runNow();

  return {
    inbox,
    forwarding,
    serveHook: createHooksRoute(inbox, clock),
    reconfigure(next) {
      config = next;
    },
    startUpstream: () => startWebhooksUpstream({ inbox, forwarding, clock, output }),
    endWaits: inbox.close,
    async stop() {
      await inbox.close();
      await Promise.all([forwarding.close(), upkeep.stop()]);
    },
  };
}
