// This table says who may use each route.
import type { Level } from '../access/users/user.js';

/** The levels that may use a route. An `open` one needs no session, and checks a proof of its own. */
export type Access = readonly Level[] | 'open';

const EVERYONE: Access = ['admin', 'member', 'viewer'];
/** Those who may have things of their own. The route finds only theirs for a member. */
const DOERS: Access = ['admin', 'member'];
/** Those who look at the whole gateway. */
const OVERSEERS: Access = ['admin', 'viewer'];
const ADMINS: Access = ['admin'];

/** Who may use each page and form. A route that is not here is refused to everyone, so a new one needs a line. */
export const ROUTE_ACCESS: Readonly<Record<string, Access>> = {
  'GET /oauth2/authorize': 'open',
  'POST /oauth2/authorize': 'open',
  'GET /authorize': 'open',
  'POST /authorize': 'open',
  'GET /login': 'open',
  'POST /login': 'open',
  'GET /consent': 'open',
  'POST /consent': 'open',
  'GET /oauth2/callback/upstream': 'open',

  'GET /dashboard': 'open',
  'GET /dashboard/': 'open',
  'GET /dashboard/sign-in': 'open',
  'POST /dashboard/sign-in': 'open',
  'POST /dashboard/sign-in/passkey': 'open',
  'POST /dashboard/sign-in/passkey/challenge': 'open',
  'POST /dashboard/sign-out': EVERYONE,

  'GET /dashboard/sign-in/sso': 'open',
  'GET /oauth2/callback/sso': 'open',
  'POST /dashboard/account/sso': DOERS,
  'POST /dashboard/account/sso/unlink': DOERS,

  'GET /dashboard/account': EVERYONE,
  'POST /dashboard/account/passkeys': DOERS,
  'POST /dashboard/account/passkeys/challenge': DOERS,
  'POST /dashboard/account/passkeys/:id/remove': DOERS,
  'POST /dashboard/account/devices': DOERS,
  'POST /dashboard/account/devices/:id/remove': DOERS,

  'GET /dashboard/accounts': EVERYONE,
  'GET /dashboard/accounts/link': DOERS,
  'POST /dashboard/accounts/link': DOERS,
  'POST /dashboard/accounts/:server/unlink': DOERS,

  'GET /asks/:id': DOERS,
  'POST /asks/:id': DOERS,
  'GET /dashboard/waiting': EVERYONE,
  'GET /dashboard/waiting/version': EVERYONE,
  'POST /dashboard/waiting/accept': ADMINS,

  'GET /dashboard/servers': EVERYONE,
  'POST /dashboard/servers/try': DOERS,
  'POST /dashboard/servers/restart': ADMINS,
  'POST /dashboard/servers/sign-in': ADMINS,

  'GET /dashboard/tunnels': OVERSEERS,
  'GET /dashboard/tunnels/:name': OVERSEERS,
  'POST /dashboard/tunnels': ADMINS,
  'POST /dashboard/tunnels/:name/rotate': ADMINS,
  'POST /dashboard/tunnels/:name/revoke': ADMINS,

  'GET /dashboard/webhooks': EVERYONE,
  'POST /dashboard/webhooks/urls': DOERS,
  'GET /dashboard/webhooks/urls/:id': EVERYONE,
  'GET /dashboard/webhooks/urls/:id/settings': DOERS,
  'POST /dashboard/webhooks/urls/:id/settings': DOERS,
  'POST /dashboard/webhooks/urls/:id/secret': DOERS,
  'POST /dashboard/webhooks/urls/:id/secret/remove': DOERS,
  'POST /dashboard/webhooks/urls/:id/delete': DOERS,
  'POST /dashboard/webhooks/urls/:id/test': DOERS,
  'GET /dashboard/webhooks/events/:id': EVERYONE,
  'GET /dashboard/webhooks/events/:id/request-body': DOERS,
  'GET /dashboard/webhooks/events/:id/answer-body': DOERS,
  'POST /dashboard/webhooks/events/:id/replay': DOERS,
  'POST /dashboard/webhooks/events/:id/skip': DOERS,

  'GET /dashboard/clients': EVERYONE,
  'GET /dashboard/clients/:id': DOERS,
  'POST /dashboard/clients/:id': DOERS,
  'POST /dashboard/clients/:id/revoke': DOERS,
  'GET /dashboard/agents': EVERYONE,
  'GET /dashboard/agents/new': DOERS,
  'POST /dashboard/agents/new': DOERS,
  'POST /dashboard/agents/:id/revoke': DOERS,

  'GET /dashboard/activity': EVERYONE,
  'GET /dashboard/activity/new': EVERYONE,
  'GET /dashboard/activity/chart': EVERYONE,

  'GET /dashboard/users': OVERSEERS,
  'POST /dashboard/users': ADMINS,
  'GET /dashboard/users/:id': ADMINS,
  'POST /dashboard/users/:id': ADMINS,
  'POST /dashboard/users/:id/link': ADMINS,
  'POST /dashboard/users/:id/remove': ADMINS,
  'POST /dashboard/groups': ADMINS,

  'GET /dashboard/*': 'open',
};

/** Those by which a member adds to grants' history or to the decisions. A revocation is never refused. */
export const COUNTED_ROUTES: ReadonlySet<string> = new Set([
  'POST /consent',
  'POST /asks/:id',
  'POST /dashboard/clients/:id',
  'POST /dashboard/agents/new',
]);
