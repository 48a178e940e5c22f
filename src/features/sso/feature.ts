// Single sign-on lets people sign in through an OpenID Connect provider, and keeps their users in line with it.
import { SSO_CALLBACK_PATH } from '../../config/sso.js';
import { messageOf } from '../../platform/operator-error.js';
import { startUpkeep } from '../../platform/upkeep.js';
import type { Feature, FeatureContext } from '../feature.js';
import { createSSOPages } from './pages/index.js';

export async function startSSO(context: FeatureContext): Promise<Feature> {
  const {
    config: { sso },
    services: { site },
  } = context;
  await startConfirming(context);
  const pages = createSSOPages();
  if (!sso) return { pages };
  const redirectURI = site.origin + SSO_CALLBACK_PATH;
  return {
    pages,
    notice: `single sign-on through ${sso.issuer}, which must allow the redirect URI ${redirectURI}`,
  };
}

/** The first review ends before the gateway answers its first request. */
async function startConfirming({ services, onStop }: FeatureContext): Promise<void> {
  const { store, clock, output } = services;
  const { sso } = services.config;
  // Turning single sign-on off must not give its users access for good.
  if (!sso && !(await store.db.selectFrom('confirmations').select('userId').limit(1).executeTakeFirst()))
    return;
  const { reviewUsers } = await import('./review.js');
  await reviewUsers(services);
  const warn = (message: string) => output.warn(`single sign-on: ${message}`);
  const reviewing = startUpkeep(
    clock,
    () => reviewUsers(services),
    (error) => warn(`users could not be reviewed: ${messageOf(error)}`),
  );
  onStop(reviewing.stop);
  if (!sso) return;

  // It runs apart from the review, which a slow provider must not hold up.
  const { refreshUsers } = await import('./refresh.js');
  let lastFault: string | undefined;
  const refreshing = startUpkeep(
    clock,
    async (signal) => {
      for (const fault of await refreshUsers(services, sso, signal)) warn(fault);
      lastFault = undefined;
    },
    (error) => {
      if (messageOf(error) !== lastFault) warn(`nobody can be confirmed for now: ${messageOf(error)}`);
      lastFault = messageOf(error);
    },
  );
  refreshing.runNow();
  onStop(refreshing.stop);
}
