// Puts the inbox, its route, its forwarding and its tools together.

import type { Profiles } from '../../access/grants/rules.js';
import { createBearerCheck } from '../../auth/bearer.js';
import type { WebhooksServerConfig } from '../../config/config.js';
import { judgeAnyCall } from '../../gateway/policy/verdict.js';
import { serveUpgrade } from '../../http/upgrades.js';
import { messageOf } from '../../platform/operator-error.js';
import { startUpkeep } from '../../platform/upkeep.js';
import type { Upstream } from '../../upstreams/upstream.js';
import type { FeatureContext, RawRoute } from '../feature.js';
import type { Forwarding } from './forwarding/forwarding.js';
import { createForwarding } from './forwarding/forwarding-service.js';
import type { ForwarderHosting } from './forwarding/gateway-forwarders.js';
import { createHooksRoute } from './hooks-route.js';
import type { Inbox } from './inbox/inbox.js';
import { openInbox } from './inbox/open-inbox.js';
import { buildListing, WebhooksUpstream } from './tools/upstream.js';

export interface Webhooks {
  readonly inbox: Inbox;
  readonly forwarding: Forwarding;
}

export interface RunningWebhooks extends Webhooks {
  readonly serveHook: RawRoute;
  readonly serveForwarder: RawRoute;
  reconfigure(config: WebhooksServerConfig): void;
  startUpstream(): Upstream;
  /** Ends the open waits, for each of which a shutdown would otherwise wait. */
  endWaits(): Promise<void>;
  stop(): Promise<void>;
}

export function runWebhooks(
  { services, listOwnPorts }: FeatureContext,
  hosting: ForwarderHosting,
  first: WebhooksServerConfig,
  profiles: () => Profiles,
): RunningWebhooks {
  const { store, keyring, site, grantScope, clock, output } = services;
  let config = first;
  const inbox = openInbox({
    store,
    keyring,
    clock,
    origin: site.origin,
    config: () => config.settings,
    profiles,
  });
  const checkBearer = createBearerCheck(store, grantScope, clock);
  const ownPorts = listOwnPorts();
  function findRestriction(tool: string): string | undefined {
    const { verdict, rule } = judgeAnyCall(config, buildListing(), tool);
    return verdict === 'allow' ? undefined : rule;
  }
  const forwarding = createForwarding({
    store,
    hosting,
    inbox,
    clock,
    output,
    checkBearer,
    ownPorts,
    findRestriction,
  });
  const upkeep = startUpkeep(clock, inbox.prune, (error) =>
    output.warn(`pruning webhook events failed: ${messageOf(error)}`),
  );
  upkeep.runNow();

  return {
    inbox,
    forwarding,
    serveHook: createHooksRoute(inbox, site.origin, clock),
    serveForwarder: (request, response, hint) => serveUpgrade(forwarding.route, request, response, hint),
    reconfigure(next) {
      config = next;
      forwarding.endRestricted();
    },
    startUpstream: () => new WebhooksUpstream({ inbox, forwarding, clock, output }),
    endWaits: inbox.close,
    async stop() {
      await inbox.close();
      await Promise.all([forwarding.close(), upkeep.stop()]);
    },
  };
}
