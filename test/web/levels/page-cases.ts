import { createDeviceKey } from './setup-world.js';

/**
 * One request for each route. `{name}` stands for the id of a thing of bob's or of the gateway's.
 *
 * `own` is about whoever sends it, `bobs` names a thing of bob's, `beyond` names one outside the members' ceiling,
 * `admin` is the gateway's business, and `open` needs no session.
 */
export interface PageCase {
  readonly route: string;
  readonly kind: 'own' | 'bobs' | 'beyond' | 'admin' | 'open';
  /** If it differs from the route's. */
  readonly path?: string;
  readonly fields?: Record<string, string>;
  /** What someone who may make the request is shown. Without it, a post has to change the store. */
  readonly shows?: string;
  /** Not even an admin reaches another's. */
  readonly isPersonal?: boolean;
  readonly isClosedToViewers?: boolean;
  /** It names no id that could be probed for, and says that it is another's. */
  readonly isRefusedByName?: boolean;
}

type Rest = Omit<PageCase, 'route' | 'kind'>;

const toCase =
  (kind: PageCase['kind']) =>
  (route: string, rest: Rest = {}): PageCase => ({ route, kind, ...rest });
const [own, beyond, admin, open] = (['own', 'beyond', 'admin', 'open'] as const).map(toCase);
const fill = (route: string, thing: string) => route.split(' ')[1].replace(/:\w+/, `{${thing}}`);
const bobs = (route: string, thing: string, rest: Rest = {}) =>
  toCase('bobs')(route, { path: fill(route, thing), ...rest });
const admins = (route: string, thing: string, rest: Rest = {}) =>
  admin(route, { path: fill(route, thing), ...rest });

const CLOSED = { isClosedToViewers: true };
const SETTINGS = { label: 'bobs-renamed', replyMode: 'sync', syncTimeoutSeconds: '5', policy: 'any_answer' };

/** In an order in which all succeed: what ends a thing comes after its other uses. */
export const PAGE_CASES: readonly PageCase[] = [
  open('GET /oauth2/authorize'),
  open('POST /oauth2/authorize'),
  open('GET /authorize'),
  open('POST /authorize'),
  open('GET /login', { path: '/login?request={signIn}' }),
  open('POST /login', { path: '/login?request={signIn}', fields: { code: 'AAAA-AAAA' } }),
  open('GET /oauth2/callback/upstream', { path: '/oauth2/callback/upstream?state=s&code=c' }),
  open('GET /oauth2/callback/sso', { path: '/oauth2/callback/sso?state=s&code=c' }),
  open('GET /dashboard'),
  open('GET /dashboard/'),
  open('GET /dashboard/*', { path: '/dashboard/nowhere' }),
  open('GET /dashboard/sign-in'),
  open('POST /dashboard/sign-in', { fields: { link: 'none' } }),
  open('GET /dashboard/sign-in/sso'),
  open('POST /dashboard/sign-in/passkey'),
  open('POST /dashboard/sign-in/passkey/challenge'),

  bobs('GET /consent', '', {
    path: '/consent?request={signIn}',
    shows: 'An app',
    isPersonal: true,
    ...CLOSED,
  }),
  bobs('POST /consent', '', {
    path: '/consent?request={signIn}',
    fields: { decision: 'deny' },
    isPersonal: true,
  }),

  own('GET /dashboard/account', { shows: 'bobs-device', isPersonal: true }),
  own('POST /dashboard/account/passkeys/challenge', { shows: 'challenge' }),
  own('POST /dashboard/account/passkeys', { shows: 'could not be verified' }),
  bobs('POST /dashboard/account/passkeys/:id/remove', 'passkey', { isPersonal: true }),
  own('POST /dashboard/account/devices', {
    fields: { name: 'Key', credentialId: 'd', publicKey: createDeviceKey() },
  }),
  bobs('POST /dashboard/account/devices/:id/remove', 'device', { isPersonal: true }),
  own('POST /dashboard/account/sso', { shows: 'ingle sign-on' }),
  own('POST /dashboard/account/sso/unlink', { shows: 'ingle sign-on' }),

  own('GET /dashboard/accounts', { shows: '>Linked<', isPersonal: true }),
  bobs('GET /dashboard/accounts/link', '', {
    path: '/dashboard/accounts/link?for={invitation}',
    shows: 'Link your',
    isPersonal: true,
    isRefusedByName: true,
    ...CLOSED,
  }),
  bobs('POST /dashboard/accounts/link', '', {
    fields: { server: 'notes', user: '{user}' },
    isPersonal: true,
    isRefusedByName: true,
  }),
  own('POST /dashboard/accounts/:server/unlink', {
    path: `/dashboard/accounts/${Buffer.from('notes').toString('base64url')}/unlink`,
    isPersonal: true,
  }),

  own('GET /dashboard/home', { shows: 'to approve or deny' }),
  own('GET /dashboard/waiting', { shows: 'bobs-token' }),
  own('GET /dashboard/waiting/version', {
    path: '/dashboard/waiting/version?live',
    shows: 'waiting-count',
  }),
  bobs('GET /asks/:id', 'ask', { shows: 'bobs-private-ask', ...CLOSED }),
  bobs('POST /asks/:id', 'ask', { fields: { decision: 'allow' } }),
  bobs('POST /dashboard/allowances/:id/end', 'allowance'),
  admin('POST /dashboard/waiting/reject', { fields: { server: 'fx', digest: '{pin}' } }),
  admin('POST /dashboard/waiting/accept', { fields: { server: 'fx', digest: '{pin}' } }),
  ...['dismiss', 'allow', 'remove'].map((verb) =>
    admin(`POST /dashboard/hosts/${verb}`, {
      fields: { server: 'broken', destination: 'offlimits.example:443' },
    }),
  ),

  own('GET /dashboard/servers', { shows: 'broken' }),
  own('GET /dashboard/servers', { path: '/dashboard/servers?server=fx', shows: 'echo' }),
  own('GET /dashboard/servers', { path: '/dashboard/servers?server=broken', shows: 'Offline' }),
  own('GET /dashboard/servers', { path: '/dashboard/servers?server=fx&tool=echo', shows: 'Input schema' }),
  beyond('GET /dashboard/servers', { path: '/dashboard/servers?server={server}', shows: 'offlimits-server' }),
  beyond('GET /dashboard/servers', {
    path: '/dashboard/servers?server=fx&tool={tool}',
    shows: 'Input schema',
  }),
  own('POST /dashboard/servers/try', { fields: { server: 'fx', tool: 'echo' }, shows: 'The tool answered' }),
  beyond('POST /dashboard/servers/try', {
    fields: { server: '{server}', tool: 'echo' },
    shows: 'The tool answered',
  }),
  admin('POST /dashboard/servers/restart', { fields: { server: '{server}' } }),
  admin('POST /dashboard/servers/sign-in', { fields: { server: 'fx' }, shows: 'does not use OAuth' }),

  admin('GET /dashboard/tunnels', { shows: 'offlimits-tunnel' }),
  admins('GET /dashboard/tunnels/:name', 'tunnel', { shows: 'offlimits-tunnel' }),
  admin('POST /dashboard/tunnels', { fields: { name: 'lab' } }),
  admins('POST /dashboard/tunnels/:name/rotate', 'tunnel'),
  admins('POST /dashboard/tunnels/:name/revoke', 'tunnel'),

  own('GET /dashboard/webhooks', { shows: 'bobs-hook' }),
  own('GET /dashboard/webhooks', { path: '/dashboard/webhooks?user=bob&live', shows: 'bobs-path' }),
  own('POST /dashboard/webhooks/urls', { fields: { port: '3001' } }),
  bobs('GET /dashboard/webhooks/urls/:id', 'url', { shows: 'bobs-path' }),
  bobs('GET /dashboard/webhooks/urls/:id/settings', 'url', { shows: 'bobs-hook', ...CLOSED }),
  bobs('GET /dashboard/webhooks/events/:id', 'event', { shows: 'bobs-hook' }),
  bobs('GET /dashboard/webhooks/events/:id/request-body', 'event', { shows: 'bobs-private-body', ...CLOSED }),
  bobs('GET /dashboard/webhooks/events/:id/answer-body', 'event', CLOSED),
  bobs('POST /dashboard/webhooks/events/:id/replay', 'event'),
  bobs('POST /dashboard/webhooks/events/:id/skip', 'event'),
  bobs('POST /dashboard/webhooks/urls/:id/test', 'url', { fields: { provider: 'generic', path: '/' } }),
  bobs('POST /dashboard/webhooks/urls/:id/settings', 'url', { fields: SETTINGS }),
  bobs('POST /dashboard/webhooks/urls/:id/secret', 'url', { fields: { secret: 'another' } }),
  bobs('POST /dashboard/webhooks/urls/:id/secret/remove', 'url'),
  bobs('POST /dashboard/webhooks/urls/:id/delete', 'url'),

  own('GET /dashboard/activity', { shows: 'bobs-token' }),
  own('GET /dashboard/activity', { path: '/dashboard/activity?user=bob', shows: 'bobs-token' }),

  own('GET /dashboard/clients', { shows: 'bobs-token' }),
  own('GET /dashboard/connect', { shows: 'claude mcp add', ...CLOSED }),
  own('GET /dashboard/agents', { shows: 'bobs-token' }),
  own('GET /dashboard/agents/new', { shows: 'fx/echo', ...CLOSED }),
  own('POST /dashboard/agents/new', { fields: { name: 'new', lifetime: '7', access: 'read' } }),
  bobs('GET /dashboard/clients/:id', 'grant', { shows: 'bobs-token', ...CLOSED }),
  bobs('POST /dashboard/clients/:id', 'grant', { fields: { access: 'none' } }),
  bobs('POST /dashboard/clients/:id/revoke', 'grant'),
  bobs('POST /dashboard/agents/:id/revoke', 'spare'),

  admin('GET /dashboard/users', { shows: 'fx (2 tools' }),
  admin('POST /dashboard/users', { fields: { name: 'eve', level: 'admin' } }),
  admin('GET /dashboard/groups', { shows: 'fx/echo', ...CLOSED }),
  admin('POST /dashboard/groups', { fields: { group: 'everyone', ceiling: '*' } }),
  admins('GET /dashboard/users/:id', 'user', { shows: 'fx/echo', ...CLOSED }),
  admins('POST /dashboard/users/:id', 'user', { fields: { level: 'admin' } }),
  admins('POST /dashboard/users/:id/link', 'user'),
  admins('POST /dashboard/users/:id/remove', 'user'),
  // Each asks for the state that its server has, because a reload would write to the store during a later case.
  admin('POST /dashboard/servers/disable', { fields: { server: 'off' }, shows: 'now disabled' }),
  admin('POST /dashboard/servers/enable', { fields: { server: '{server}' }, shows: 'now enabled' }),

  own('POST /dashboard/sign-out', { fields: { which: 'all' } }),
];
