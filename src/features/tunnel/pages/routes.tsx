// These routes list, create, rotate and revoke tunnels.
import type { Context } from 'hono';
import { viaDashboard } from '../../../admin/context.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { plural } from '../../../platform/text.js';
import snippetsScript from '../../../web/browser/snippets.ts?inline';
import { requireFreshButton } from '../../../web/components/stale-form.js';
import type { AppEnv, PageContext } from '../../../web/context.js';
import { renderDashboard } from '../../../web/dashboard-layout.js';
import { type Notice, redirectWithNotice, setReceipt, toAlert } from '../../../web/notice.js';
import { Problem } from '../../../web/problem.js';
import { ADMINS, ADMINS_AND_VIEWERS, type Router } from '../../../web/router.js';
import { entryOf } from '../../../web/shown-servers.js';
import editorStyles from '../../../web/styles/editor.css?inline';
import { createTunnel, revokeTunnel, rotateTunnel } from '../admin.js';
import type { DescribedTunnel } from '../descriptions.js';
import { TunnelList } from './list-page.js';
import { linkToTunnel, listShownTunnels, TUNNELS_PATH, toTunnelState } from './shown-tunnels.js';
import tunnelsStyles from './styles.css?inline';
import { TunnelDetail, TunnelTokenPage } from './tunnel-page.js';

const PAGE = { section: TUNNELS_PATH, styles: editorStyles + tunnelsStyles, script: snippetsScript } as const;

export function addTunnelsRoutes(router: Router, context: PageContext): void {
  const { publicSite: site, clock } = context.services;

  async function showList(
    c: Context<AppEnv>,
    session: SessionUser,
    refusal?: { notice: Notice; typed: string },
  ) {
    const { find = '', page } = c.req.query();
    const tunnels = await listShownTunnels(context);
    return renderDashboard(
      c,
      context,
      { ...PAGE, session, title: 'Tunnels', notice: refusal?.notice, status: refusal && 400 },
      <TunnelList tunnels={tunnels} now={clock.now()} find={find} page={page} typed={refusal?.typed} />,
    );
  }

  // The answer is a page and not a redirect, so that the token is in no URL, cookie or row.
  function showToken(c: Context<AppEnv>, session: SessionUser, name: string, token: string, outcome: string) {
    const notice = { role: 'status', text: `${outcome} Copy the token now: it is not shown again.` } as const;
    setReceipt(c, linkToTunnel(name), 'The new token is shown only once. If you did not copy it, rotate it.');
    return renderDashboard(
      c,
      context,
      { ...PAGE, session, title: 'Your new token', notice },
      <TunnelTokenPage site={site} name={name} token={token} />,
    );
  }

  router.get(
    {
      path: TUNNELS_PATH,
      access: ADMINS_AND_VIEWERS,
      nav: { label: 'Tunnels', group: 'Servers', position: 30 },
    },
    async (c, session) => showList(c, session),
  );

  router.post({ path: TUNNELS_PATH, access: ADMINS }, async (c, { session, form }) => {
    const name = (form.get('name') ?? '').trim();
    try {
      const entries = context.catalog.servers.map(entryOf);
      const { token, narrowedGrants } = await createTunnel(
        viaDashboard(context.services, session),
        name,
        entries,
        context.catalog.profiles,
      );
      return showToken(
        c,
        session,
        name,
        token,
        `The tunnel was created.${describeDroppedRules(narrowedGrants)}`,
      );
    } catch (error) {
      return showList(c, session, { notice: toAlert('No tunnel was created', error), typed: name });
    }
  });

  router.get({ path: `${TUNNELS_PATH}/:name`, access: ADMINS_AND_VIEWERS }, async (c, session) => {
    const tunnel = (await listShownTunnels(context)).find(({ name }) => name === c.req.param('name'));
    if (!tunnel) {
      const link = { href: TUNNELS_PATH, label: 'See the tunnels' };
      throw new Problem(404, 'There is no such tunnel', 'It was revoked, or has not been created yet.', link);
    }
    const page = { ...PAGE, session, title: tunnel.name };
    return renderDashboard(c, context, page, <TunnelDetail site={site} tunnel={tunnel} now={clock.now()} />);
  });

  router.post({ path: `${TUNNELS_PATH}/:name/rotate`, access: ADMINS }, async (c, { session, form }) => {
    const rotation = { name: c.req.param('name'), endsOldNow: form.has('now') };
    try {
      const token = await rotateTunnel(viaDashboard(context.services, session), rotation, checkVersion(form));
      const outcome = rotation.endsOldNow
        ? 'The token was rotated, and the old one no longer works.'
        : 'The token was rotated. The old one works until this one is first used, and for 24 hours at most.';
      return showToken(c, session, rotation.name, token, outcome);
    } catch (error) {
      return redirectWithNotice(c, context, TUNNELS_PATH, toAlert('Nothing was rotated', error));
    }
  });

  router.post({ path: `${TUNNELS_PATH}/:name/revoke`, access: ADMINS }, async (c, { session, form }) => {
    const name = c.req.param('name');
    const notice = await revokeTunnel(viaDashboard(context.services, session), name, checkVersion(form)).then(
      (grants): Notice => ({ role: 'status', text: `${name} was revoked.${describeDroppedRules(grants)}` }),
      (error) => toAlert('Nothing was revoked', error),
    );
    return redirectWithNotice(c, context, TUNNELS_PATH, notice);
  });
}

function checkVersion(form: URLSearchParams): (tunnel: DescribedTunnel) => void {
  return (tunnel) =>
    requireFreshButton(
      form,
      toTunnelState(tunnel),
      'The tunnel’s token has changed',
      linkToTunnel(tunnel.name),
    );
}

function describeDroppedRules(grants: number): string {
  return grants === 0 ? '' : ` Rules with this name were removed from ${plural(grants, 'client')}.`;
}
