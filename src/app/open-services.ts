// Opens the store and the keyring, and gathers the services that every part of a gateway runs on.

import type { BetterAuth } from '../auth/better-auth/instance.js';
import { createClientDocuments } from '../auth/oauth/client-documents.js';
import type { Services } from '../auth/services.js';
import { sweep } from '../auth/sweep.js';
import { startConfirming } from '../features/sso/start-confirming.js';
import { formatAddress } from '../http/listener.js';
import { createSite } from '../http/site.js';
import type { Clock, Timer } from '../platform/clock.js';
import { messageOf } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { createID, createSecret, digest } from '../platform/secrets.js';
import { startUpkeep } from '../platform/upkeep.js';
import { KEEP_COPIES_DAYS, pruneCopies } from '../store/backup/old-copies.js';
import { createKeyring, openKeyring } from '../store/keyring.js';
import { openStore } from '../store/open-store.js';
import { recordLocalReplica } from '../store/presence.js';
import { findSetting } from '../store/settings.js';
import type { Store } from '../store/store.js';
import type { StartOptions } from './serve.js';

/** Opens the store and the keyring, and gathers what the authorization server runs on. */
export async function openServices(
  options: StartOptions,
  port: number,
  stops: (() => unknown)[],
): Promise<Services> {
  const { config, env, clock, output, acceptNewSecret, onlyGrantID } = options;
  const { dataDir, commandLine } = config;
  const store = await openStore(dataDir, clock, config.databaseUrl);
  stops.push(store.close);
  if (config.databaseUrl && onlyGrantID === undefined)
    stops.push(recordLocalReplica(dataDir, `http://${formatAddress(config.host, port)}`));
  stops.push(reportOutages(store, clock, output).stop);
  // Which secret the folder has is for its first `serve` to settle. Until then, nothing in it is sealed.
  const isUnsettled = onlyGrantID !== undefined && !(await findSetting(store.db, 'secretCheck'));
  const keyring = isUnsettled
    ? createKeyring(createSecret())
    : await openKeyring({ db: store.db, dataDir, secret: env.GATEHOUSE_SECRET, acceptNewSecret });
  if (!isUnsettled && (await findSetting(store.db, 'hasPlainEvents'))) {
    const { sealStoredEvents } = await import('../features/webhooks/inbox/sealing-migration.js');
    await sealStoredEvents({ store, keyring, output, databaseUrl: config.databaseUrl });
  }
  const replicas =
    config.databaseUrl && onlyGrantID === undefined
      ? await (await import('../cluster/bus/replicas.js')).joinReplicas({
          url: config.databaseUrl,
          sealer: keyring.sealer('replica-message'),
          clock,
          output,
        })
      : undefined;
  if (replicas) stops.push(replicas.leave);
  const site = createSite(config.publicUrl ?? new URL(`http://localhost:${port}`).origin);
  const setup = {
    audience: site.audience,
    commandLine: commandLine ? digest(JSON.stringify(commandLine)) : '',
    onlyGrantID,
  };

  let loading: Promise<BetterAuth> | undefined;
  function provider(): Promise<BetterAuth> {
    loading ??= import('../auth/better-auth/instance.js')
      .then(({ createBetterAuth: createProvider }) => createProvider(services))
      .catch((error) => {
        loading = undefined;
        throw error;
      });
    return loading;
  }

  const clientDocuments = createClientDocuments(
    { config, site, store, clock, output },
    options.fetchClientDocument,
  );
  const services: Services = {
    config,
    site,
    setup,
    runID: replicas?.id ?? createID(8),
    store,
    replicas,
    keyring,
    clock,
    output,
    loadBetterAuth: provider,
    clientDocuments,
  };
  if (onlyGrantID !== undefined) return services;
  await startConfirming(services, stops);
  const sweeping = startUpkeep(
    clock,
    async (signal) => {
      await sweep(services, signal);
      for (const path of await pruneCopies(store, dataDir))
        output.warn(`deleted ${path}, a copy of the store that was over ${KEEP_COPIES_DAYS} days old`);
    },
    (error) => output.warn(`tidying the store failed: ${messageOf(error)}`),
  );
  sweeping.runNow();
  stops.push(sweeping.stop);
  return services;
}

const LOOK_MS = 500;

/** Tells the operator once when the database is lost, and once when it is back. */
function reportOutages(store: Store, clock: Clock, output: Output): Timer {
  let wasLost = false;
  return clock.every(LOOK_MS, () => {
    const outage = store.findOutage();
    if (outage && !wasLost) output.warn(`${outage.message}. Requests get 503 until the database is back`);
    if (!outage && wasLost) output.warn('the database is back');
    wasLost = outage !== undefined;
  });
}
