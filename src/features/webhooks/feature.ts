// The webhooks feature runs the inbox while the config has a `webhooks` key, and loads none of it before then.

import { sendJSON } from '../../http/responses.js';
import { findSetting } from '../../store/settings.js';
import type { Feature, FeatureContext, RawRoute, RunningServers } from '../feature.js';
import type { ForwarderHosting } from './forwarding/gateway-forwarders.js';
import { createWebhookPages } from './pages/index.js';
import type { RunningWebhooks } from './running-webhooks.js';

const WEBHOOKS_OFF = JSON.stringify({
  error: 'not_found',
  error_description: 'Webhooks are off here. The operator can add "webhooks": {} to the config.',
});
const NEEDS_SERVE = 'webhook URLs are served by "gatehouse serve", which is not running';

export async function startWebhooks(
  context: FeatureContext,
  loadHosting: () => Promise<ForwarderHosting>,
): Promise<Feature> {
  await finishSealingMigration(context);
  let running: RunningWebhooks | undefined;
  let servers: RunningServers;

  async function stop(): Promise<void> {
    const stopping = running;
    running = undefined;
    await stopping?.stop();
  }

  function routeTo(name: 'serveHook' | 'serveForwarder'): RawRoute {
    return (request, response, hint) =>
      running ? running[name](request, response, hint) : sendJSON(response, 404, WEBHOOKS_OFF);
  }

  return {
    upstreamKinds: {
      webhooks() {
        if (!running) throw new Error('the inbox has not been started');
        return running.startUpstream();
      },
    },
    async attach(attached) {
      servers = attached;
    },
    async selectServers(entries) {
      const entry = entries.find((server) => server.kind === 'webhooks');
      if (!entry) await stop();
      else if (running) running.reconfigure(entry);
      else {
        const { runWebhooks } = await import('./running-webhooks.js');
        running = runWebhooks(context, await loadHosting(), entry, () => servers.profiles);
      }
      return entries;
    },
    onProfiles: () => running?.forwarding.checkPermissions(),
    routes: { '/hooks/': routeTo('serveHook'), '/forward': routeTo('serveForwarder') },
    pages: createWebhookPages(() => running),
    drain: () => running?.endWaits(),
    detach: stop,
  };
}

/** A private gateway has no address that a sender could keep, so it runs no inbox. */
export async function leaveOutWebhooks(context: FeatureContext): Promise<Feature> {
  const { store, output } = context.services;
  // Until a `serve` has chosen the folder's secret, this gateway's keys are temporary and must seal nothing.
  if (await findSetting(store.db, 'secretCheck')) await finishSealingMigration(context);
  return {
    selectServers(entries) {
      const entry = entries.find((server) => server.kind === 'webhooks');
      if (entry) output.warn(`server "${entry.name}" is left out: ${NEEDS_SERVE}`);
      return entries.filter((server) => server !== entry);
    },
  };
}

async function finishSealingMigration({ config, services }: FeatureContext): Promise<void> {
  const { store, keyring, output } = services;
  if (!(await findSetting(store.db, 'hasPlainEvents'))) return;
  const { sealStoredEvents } = await import('./inbox/sealing-migration.js');
  await sealStoredEvents({ store, keyring, output, databaseUrl: config.databaseUrl });
}
