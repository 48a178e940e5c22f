// The steps with which both run modes open the services that every part of a gateway runs on.

import type { Setup } from '../access/grants/grant.js';
import type { BetterAuth } from '../auth/better-auth/api.js';
import { createClientDocuments } from '../auth/oauth/client-documents.js';
import type { Services } from '../auth/services.js';
import type { Config } from '../config/config.js';
import { createSite, type Site } from '../http/site.js';
import { createID, digest } from '../platform/secrets.js';
import { openStore } from '../store/open-store.js';
import type { Store } from '../store/store.js';
import type { Deployment } from './deployment.js';
import type { StartOptions, Stops } from './life-cycle.js';
import { SecretResolver } from './secrets/secret-resolver.js';

/** The services that differ between the run modes. */
type ModeServices = Pick<Services, 'store' | 'keyring' | 'site' | 'setup' | 'grantScope' | 'pagesOrigin'>;

const OUTAGE_CHECK_MS = 500;

/** Fills in the config's secrets. The resolver goes on to serve each reload. */
export async function openSecrets(
  options: StartOptions,
  stops: Stops,
): Promise<{ config: Config; secrets: SecretResolver }> {
  const secrets = new SecretResolver(options);
  stops.push(() => secrets.stop());
  const { dataDir } = options.config;
  return { config: { ...(await secrets.resolve(options.config, 'start')), dataDir }, secrets };
}

/** Opens the store, and tells the operator once when its database is lost, and once when it is back. */
export async function openWatchedStore(
  { config, clock, output }: StartOptions,
  stops: Stops,
): Promise<Store> {
  const store = await openStore(config.dataDir, clock, config.databaseUrl);
  let wasLost = false;
  const checks = clock.every(OUTAGE_CHECK_MS, () => {
    const outage = store.findOutage();
    if (outage && !wasLost) output.warn(`${outage.message}. Requests get 503 until the database is back`);
    if (!outage && wasLost) output.warn('the database is back');
    wasLost = outage !== undefined;
  });
  stops.push(store.close, checks.stop);
  return store;
}

/** The address and the command line that the gateway's grants are bound to. */
export function describeSetup(
  { publicUrl, commandLine }: Config,
  port: number,
): { site: Site; setup: Setup } {
  const site = createSite(publicUrl ?? localOriginOf(port));
  const hash = commandLine ? digest(JSON.stringify(commandLine)) : '';
  return { site, setup: { audience: site.audience, commandLine: hash } };
}

/** The local URL is the public one as long as the config names no other. */
export function findLocalOrigin({ publicUrl, localUrl }: Config, port: number): string | undefined {
  const origin = localOriginOf(port);
  if (publicUrl === undefined) return origin;
  return localUrl && !createSite(publicUrl).isOwnResource(origin) ? origin : undefined;
}

function localOriginOf(port: number): string {
  return new URL(`http://localhost:${port}`).origin;
}

export function createServices(options: StartOptions, deployment: Deployment, own: ModeServices): Services {
  const { config, clock, output, fetchClientDocument } = options;
  const { site, store } = own;
  const { presence, createRateCounter } = deployment;
  return addBetterAuth({
    ...own,
    publicSite: site,
    config,
    clock,
    output,
    presence,
    createRateCounter,
    runID: presence.id || createID(8),
    clientDocuments: createClientDocuments({ config, site, store, clock, output }, fetchClientDocument),
  });
}

/** The local URL has the metadata, the cookies and the passkeys that it would have without a public one. */
export function deriveLocalServices(services: Services, origin: string): Services {
  const site = createSite(origin);
  const setup = { ...services.setup, audience: site.audience };
  return addBetterAuth({ ...services, site, setup, clientDocuments: undefined });
}

function addBetterAuth(others: Omit<Services, 'loadBetterAuth'>): Services {
  let betterAuth: Promise<BetterAuth> | undefined;
  const services: Services = {
    ...others,
    loadBetterAuth() {
      betterAuth ??= import('../auth/better-auth/instance.js')
        .then(({ createBetterAuth }) => createBetterAuth(services))
        .catch((error) => {
          betterAuth = undefined;
          throw error;
        });
      return betterAuth;
    },
  };
  return services;
}
