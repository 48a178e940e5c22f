// These routes list, create, edit and delete webhook URLs.
import { suggestTokenName } from '../../../admin/grant-listings.js';
import { findUserByID } from '../../../admin/users.js';
import { requireFreshButton, requireFreshForm, StaleForm } from '../../../web/components/stale-form.js';
import { type FormRefusal, type Notice, redirectWithNotice } from '../../../web/notice.js';
import { ADMINS_AND_MEMBERS, EVERYONE, type Router } from '../../../web/router.js';
import { createWebhookURL, deleteWebhookURL, listVisibleOwners, updateWebhookURL } from '../admin.js';
import { ceilingsCoverForwarding } from '../forwarding/permission.js';
import type { URLChanges, WebhookURL } from '../inbox/model.js';
import { readEventView } from './event-list.js';
import {
  type InboxRequest,
  listEvents,
  listHolds,
  openPage,
  openPost,
  requireURL,
  toRefusal,
  toStatus,
  type WebhookPageContext,
} from './inbox-request.js';
import { renderWebhooks } from './layout.js';
import { OverviewPage, WebhooksOffPage } from './overview-page.js';
import { linkToURL, URLS_PATH, WEBHOOKS_PATH } from './paths.js';
import {
  readSecret,
  readSettings,
  refuseUnchosenReply,
  toSecretState,
  toSettingsState,
} from './settings-form.js';
import { SettingsPage } from './settings-page.js';
import { URLPage } from './url-page.js';

export function addWebhookURLRoutes(router: Router, context: WebhookPageContext): void {
  router.get(
    { path: WEBHOOKS_PATH, access: EVERYONE, nav: { label: 'Webhooks', group: 'Servers', position: 40 } },
    async (c, session) => {
      if (context.webhooks() || c.req.query('live') !== undefined)
        return showOverview(await openPage(c, context, session));
      const page = { session, title: 'Webhooks' };
      return renderWebhooks(c, context, page, <WebhooksOffPage />);
    },
  );

  router.post({ path: URLS_PATH, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    const { form } = request;
    try {
      const { url, created } = await createWebhookURL(
        request,
        Number(form.get('port')),
        form.get('label')?.trim(),
      );
      const text = `Nothing was created or renamed: port ${url.port} already has this URL.`;
      const notice: Notice = created ? toStatus('The URL was created.') : { role: 'alert', text };
      return redirectWithNotice(c, context, linkToURL(url.id), notice);
    } catch (error) {
      return showOverview(request, toRefusal('No URL was created', error));
    }
  });

  router.get({ path: `${URLS_PATH}/:id`, access: EVERYONE }, async (c, session) =>
    showURL(await openPage(c, context, session)),
  );

  router.get({ path: `${URLS_PATH}/:id/settings`, access: ADMINS_AND_MEMBERS }, async (c, session) =>
    showSettings(await openPage(c, context, session)),
  );

  router.post({ path: `${URLS_PATH}/:id/settings`, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    const { form } = request;
    function check(url: WebhookURL): void {
      requireFreshForm(form, toSettingsState(url), toSettingsState(url, form));
      refuseUnchosenReply(form, url);
    }
    const outcome = readSecret(form) ? 'The settings and the secret were saved.' : 'The settings were saved.';
    return save(request, outcome, () => readSettings(form), { check, typed: form });
  });

  // The page saves a secret with the other settings, so only scripts post here.
  router.post({ path: `${URLS_PATH}/:id/secret`, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    const signingSecret = request.form.get('secret')?.trim() ?? '';
    return save(request, 'The secret was saved.', () => ({ signingSecret }));
  });

  router.post({ path: `${URLS_PATH}/:id/secret/remove`, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    function check(url: WebhookURL): void {
      requireFreshButton(
        post.form,
        toSecretState(url),
        'The secret has changed',
        `${linkToURL(url.id)}/settings`,
      );
    }
    return save(request, 'The secret was removed.', () => ({ signingSecret: null }), { check });
  });

  router.post({ path: `${URLS_PATH}/:id/delete`, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    const url = await requireURL(request);
    await deleteWebhookURL(request, url);
    return redirectWithNotice(
      c,
      context,
      WEBHOOKS_PATH,
      toStatus(`The URL for port ${url.port} was deleted.`),
    );
  });
}

async function save(
  request: InboxRequest,
  outcome: string,
  readChanges: () => URLChanges,
  { check, typed }: { check?: (url: WebhookURL) => void; typed?: URLSearchParams } = {},
): Promise<Response> {
  const { id } = await requireURL(request);
  try {
    await updateWebhookURL(request, id, readChanges(), check);
    return redirectWithNotice(request.c, request.context, linkToURL(id), toStatus(outcome));
  } catch (error) {
    if (error instanceof StaleForm) return showSettings(request, { status: 409, stale: error });
    return showSettings(request, { notice: toRefusal('Nothing was saved', error), typed });
  }
}

async function showOverview(request: InboxRequest, refusal?: Notice): Promise<Response> {
  const { c, context, session, inbox, form } = request;
  const users = await listVisibleOwners(request, session);
  const user = users.find((userID) => userID === c.req.query('user'));
  const view = { ...readEventView(WEBHOOKS_PATH, c.req.query()), user };
  const urls = await Promise.all(users.map((userID) => inbox.listURLs(userID)));
  const holds = await Promise.all(users.map((userID) => listHolds({ ...request, userID })));
  return renderWebhooks(
    c,
    context,
    { session, title: 'Webhooks', refusal },
    <OverviewPage
      users={users}
      urls={urls.flat()}
      holds={holds.flat()}
      view={view}
      page={await listEvents({ ...request, userID: user ?? users[0] ?? session.userID }, view)}
      now={context.services.clock.now()}
      typed={form}
    />,
  );
}

export async function showURL(request: InboxRequest, refusal?: Notice): Promise<Response> {
  const { c, context, session, userID, forwarding, form } = request;
  const url = await requireURL(request);
  const view = readEventView(linkToURL(url.id), c.req.query());
  const owner = await findUserByID(request, userID);
  return renderWebhooks(
    c,
    context,
    { session, title: titleOf(url), refusal },
    <URLPage
      site={context.services.publicSite}
      url={url}
      attachment={await forwarding.findAttachment(userID, url.id)}
      mayForward={owner !== undefined && ceilingsCoverForwarding(owner.ceilings, context.catalog.profiles)}
      tokenName={await suggestTokenName(request, userID, 'forwarder')}
      holds={await listHolds(request, url.id)}
      view={view}
      page={await listEvents(request, view, url.id)}
      typed={form}
    />,
  );
}

async function showSettings(request: InboxRequest, refusal: FormRefusal = {}): Promise<Response> {
  const { c, context, session, form } = request;
  const url = await requireURL(request);
  const page = {
    session,
    title: `Settings · ${titleOf(url)}`,
    refusal: refusal.notice,
    status: refusal.status,
  };
  return renderWebhooks(
    c,
    context,
    page,
    <SettingsPage url={url} refusal={refusal} hasLostSecret={Boolean(form && readSecret(form))} />,
  );
}

function titleOf({ port }: WebhookURL): string {
  return `Webhooks for port ${port}`;
}
