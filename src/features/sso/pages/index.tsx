// Single sign-on hands its routes to web/ here, with its button for the sign-in pages and its card for the Account page.
import type { FeaturePages } from '../../../web/app.js';
import { findProviderLink } from '../admin.js';
import { warnOfReturn, warnOfSync } from '../user-warnings.js';
import { SSOCard } from './account-card.js';
import { SSOButton } from './button.js';
import { addSSORoutes } from './routes.js';

export function createSSOPages(): FeaturePages {
  return {
    addRoutes: addSSORoutes,
    signInButton: ({ config: { sso } }, next) => sso && <SSOButton provider={sso.name} next={next} />,
    async warnAboutUser(services, user) {
      const { sso } = services.config;
      return (
        sso && {
          now: await warnOfSync(services, sso, user),
          ifRemoved: await warnOfReturn(services, sso, user.id),
        }
      );
    },
    async accountCard({ config: { sso }, store, clock }, user) {
      if (!sso) return undefined;
      const link = await findProviderLink({ store, clock }, sso, user.id);
      return <SSOCard provider={sso.name} link={link} user={user} now={clock.now()} />;
    },
  };
}
