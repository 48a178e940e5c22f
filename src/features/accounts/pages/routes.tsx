// These routes link and unlink a user's own accounts at remote servers.
import type { Context } from 'hono';
import { startServerSignIn } from '../../../admin/servers/sign-in.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { hideSecrets } from '../../../platform/text.js';
import { OWNER_ID } from '../../../store/tables.js';
import { ACCOUNTS_PATH, LINK_PATH, openInvitation } from '../../../upstreams/http/oauth/account-links.js';
import { finishSignIn } from '../../../upstreams/http/oauth/callback.js';
import { findCredentials } from '../../../upstreams/http/oauth/credential-store.js';
import { CALLBACK_PATH } from '../../../upstreams/http/oauth/waiting-sign-ins.js';
import { abridge } from '../../../web/components/abridge.js';
import { requireFreshButton } from '../../../web/components/stale-form.js';
import type { AppEnv, PageContext } from '../../../web/context.js';
import { renderDashboard } from '../../../web/dashboard-layout.js';
import { redirect } from '../../../web/layout.js';
import { type Notice, redirectWithNotice } from '../../../web/notice.js';
import { Problem } from '../../../web/problem.js';
import { ADMINS_AND_MEMBERS, EVERYONE, type Router } from '../../../web/router.js';
import { findSession } from '../../../web/session.js';
import { hasUserAccounts, showServer } from '../../../web/shown-servers.js';
import { auditLinkedAccount, unlinkAccount } from '../admin.js';
import { listAccountServers, listOwnAccounts, mayLink } from './own-accounts.js';
import { AccountsPage, InvitationPage, toAccountState, toSegment } from './pages.js';

const BACK = { href: ACCOUNTS_PATH, label: 'See your linked accounts' };

/** Whose account it is always comes from the session. */
export function addAccountsRoutes(router: Router, context: PageContext): void {
  const { services } = context;
  const { site, clock } = services;
  const report = (c: Context<AppEnv>, role: Notice['role'], text: string): Response =>
    redirectWithNotice(c, context, ACCOUNTS_PATH, { role, text });
  const canLink = (session: SessionUser): boolean =>
    session.user.level !== 'viewer' &&
    context.catalog.servers.some((server) => hasUserAccounts(server) && showServer(server, session));

  router.get(
    {
      path: ACCOUNTS_PATH,
      access: EVERYONE,
      nav: { label: 'Linked accounts', group: 'Settings', position: 90, isShown: canLink },
    },
    async (c, session) => {
      const accounts = await listOwnAccounts(context, session.user);
      const page = <AccountsPage user={session.user} accounts={accounts} now={clock.now()} />;
      return renderDashboard(c, context, { session, section: ACCOUNTS_PATH, title: 'Linked accounts' }, page);
    },
  );

  router.get({ path: LINK_PATH, access: ADMINS_AND_MEMBERS }, async (c, session) => {
    const invitation = openInvitation(services.keyring, c.req.query('for') ?? '');
    if (!invitation)
      throw new Problem(400, 'That link is incomplete', 'Copy all of it, or link from the list.', BACK);
    if (invitation.userID !== session.userID) throw forAnotherUser(session.userID);
    const accounts = await listOwnAccounts(context, session.user);
    const account = accounts.find(({ server }) => server === invitation.server);
    if (!account?.mayLink) throw noSuchServer();
    const page = <InvitationPage user={session.user} account={account} />;
    return renderDashboard(
      c,
      context,
      { session, section: ACCOUNTS_PATH, title: `Link ${account.server}` },
      page,
    );
  });

  router.post({ path: LINK_PATH, access: ADMINS_AND_MEMBERS }, async (c, { session, form }) => {
    const { userID } = session;
    // The browser may have signed in as someone else since it showed the page.
    if ((form.get('user') ?? userID) !== userID) throw forAnotherUser(userID);
    const server = listAccountServers(context).find(({ name }) => name === form.get('server'));
    if (!server || !mayLink(context, session.user, server.name)) throw noSuchServer();
    const ownerCredentials = await findCredentials(services, server, OWNER_ID);
    const started = await startServerSignIn(services, server, {
      linker: { userID, browser: session.cookieHash },
      // On loopback, the session's cookie is sent only to the spelling of the host that set it.
      redirectURI: site.originFor(c.req.header('host')) + CALLBACK_PATH,
      // What the operator gave with `servers auth --trust` holds for every user of that server.
      trustedOrigins: ownerCredentials?.registration.trustedOrigins ?? [],
    });
    return 'link' in started
      ? redirect(c, started.link)
      : report(c, 'alert', `Cannot link ${server.name}: ${abridge(started.fault, 1000)}`);
  });

  router.get({ path: CALLBACK_PATH, access: 'open' }, async (c) => {
    const session = await findSession(c, context);
    const browser = session?.user.level === 'viewer' ? undefined : session?.cookieHash;
    const finished = await finishSignIn(services, new URL(c.req.url).searchParams, browser);
    if (!finished) {
      const advice = 'It was already answered, it timed out, or a newer one replaced it.';
      throw new Problem(400, 'This sign-in is over', advice, BACK);
    }
    const { server, outcome } = finished;
    if (outcome.kind === 'failed') {
      const secrets = listAccountServers(context).flatMap(({ secrets }) => secrets);
      const advice = `The sign-in failed: ${hideSecrets(outcome.cause, secrets)}.`;
      throw new Problem(400, 'Nothing was linked', advice, BACK);
    }
    await auditLinkedAccount(services, session?.userID, server);
    return report(c, 'status', `Your ${server} account is linked. If an app sent you here, go back to it.`);
  });

  router.post(
    { path: `${ACCOUNTS_PATH}/:server/unlink`, access: ADMINS_AND_MEMBERS },
    async (c, { session, form }) => {
      const { userID } = session;
      const server = listAccountServers(context).find(
        ({ name }) => toSegment(name) === c.req.param('server'),
      );
      const account = (await listOwnAccounts(context, session.user)).find(
        (own) => own.server === server?.name,
      );
      if (account && account.state !== 'unlinked')
        requireFreshButton(form, toAccountState(account), 'You have linked an account', ACCOUNTS_PATH);
      const wasLinked = server && (await unlinkAccount(services, userID, server.name));
      return report(
        c,
        'status',
        wasLinked ? `Your ${server.name} account is unlinked.` : 'That account was not linked.',
      );
    },
  );
}

function forAnotherUser(userID: string): Problem {
  const advice = `This browser is signed in as ${userID}, and nothing was linked. If someone sent you the link, ignore it.`;
  return new Problem(403, 'That link is for another user', advice, BACK);
}

/** A server that does not exist and one beyond the user's ceiling get the same answer. */
function noSuchServer(): Problem {
  const advice = 'It may have been removed, or your account may not use it.';
  return new Problem(404, 'There is no such server to link', advice, BACK);
}
