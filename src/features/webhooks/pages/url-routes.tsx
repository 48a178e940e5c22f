// These routes list, create, edit and delete webhook URLs.
import type { Hono } from 'hono';
import { findUser } from '../../../access/users/user-store.js';
import { requireFreshForm, StaleForm } from '../../../web/components/stale-form.js';
import type { AppEnv, PageContext } from '../../../web/context.js';
import { type FormRefusal, type Notice, redirectWithNotice } from '../../../web/notice.js';
import { requireSession } from '../../../web/session.js';
import { ceilingsCoverForwarding } from '../forwarding/permission.js';
import type { URLChanges, WebhookURL } from '../inbox/model.js';
import { findSecretFault } from '../tools/providers.js';
import { readEventView } from './event-list.js';
import {
  audit,
  type InboxRequest,
  listEvents,
  listHolds,
  openPage,
  openPost,
  requireURL,
  toRefusal,
  toStatus,
} from './inbox-request.js';
import { renderWebhooks } from './layout.js';
import { OverviewPage, WebhooksOffPage } from './overview-page.js';
import { listShownUsers } from './owners.js';
import { linkToURL, URLS_PATH, WEBHOOKS_PATH } from './paths.js';
import { readSettings, toSecretState, toSettingsState } from './settings-form.js';
import { SettingsPage } from './settings-page.js';
import { URLPage } from './url-page.js';

export function addWebhookURLRoutes(app: Hono<AppEnv>, context: PageContext): void {
  app.get(WEBHOOKS_PATH, async (c) => {
    if (context.webhooks() || c.req.query('live') !== undefined)
      return showOverview(await openPage(c, context));
    const page = { visitor: await requireSession(c, context), title: 'Webhooks' };
    return renderWebhooks(c, context, page, <WebhooksOffPage />);
  });

  app.post(URLS_PATH, async (c) => {
    const visit = await openPost(c, context);
    const { inbox, userID, form } = visit;
    try {
      const port = Number(form.get('port'));
      // This form does not show the label of a URL that the port already has, so it must not replace it.
      const isNew = !(await inbox.listURLs(userID)).some((known) => known.port === port);
      const label = (isNew && form.get('label')?.trim()) || undefined;
      const { url, created } = await inbox.createURL(userID, port, { label });
      if (created) await audit(visit, 'created', url.id, `the URL for port ${url.port}`);
      const text = created ? 'The URL was created.' : `Port ${url.port} already has this URL.`;
      return redirectWithNotice(c, context, linkToURL(url.id), toStatus(text));
    } catch (error) {
      return showOverview(visit, toRefusal('No URL was created', error));
    }
  });

  app.get(`${URLS_PATH}/:id`, async (c) => showURL(await openPage(c, context)));

  app.get(`${URLS_PATH}/:id/settings`, async (c) => showSettings(await openPage(c, context)));

  app.post(`${URLS_PATH}/:id/settings`, async (c) => {
    const visit = await openPost(c, context);
    const { form } = visit;
    const check = (url: WebhookURL) =>
      requireFreshForm(form, toSettingsState(url), toSettingsState(url, form));
    return save(visit, 'The settings were saved.', () => readSettings(form), { check, typed: form });
  });

  app.post(`${URLS_PATH}/:id/secret`, async (c) => {
    const visit = await openPost(c, context);
    const signingSecret = visit.form.get('secret')?.trim() ?? '';
    // Which provider it is for is not known yet, and GitHub takes any that the others do.
    const fault = signingSecret === '' ? 'is empty.' : findSecretFault('github', signingSecret);
    if (fault)
      return showSettings(visit, {
        notice: { role: 'alert', text: `Nothing was saved: the secret ${fault}` },
      });
    const check = (url: WebhookURL) =>
      requireFreshForm(visit.form, toSecretState(url), { 'Signing secret': 'A new one' });
    return save(visit, 'The secret was saved.', () => ({ signingSecret }), { check });
  });

  app.post(`${URLS_PATH}/:id/secret/remove`, async (c) =>
    save(await openPost(c, context), 'The secret was removed.', () => ({ signingSecret: null })),
  );

  app.post(`${URLS_PATH}/:id/delete`, async (c) => {
    const visit = await openPost(c, context);
    const { id, port } = await requireURL(visit);
    await visit.inbox.deleteURL(visit.userID, id);
    await audit(visit, 'deleted', id, `the URL for port ${port}`);
    return redirectWithNotice(c, context, WEBHOOKS_PATH, toStatus(`The URL for port ${port} was deleted.`));
  });
}

async function save(
  visit: InboxRequest,
  outcome: string,
  readChanges: () => URLChanges,
  { check, typed }: { check?: (url: WebhookURL) => void; typed?: URLSearchParams } = {},
): Promise<Response> {
  const { id } = await requireURL(visit);
  try {
    const changes = readChanges();
    await visit.inbox.updateURL(visit.userID, id, changes, check);
    await audit(visit, 'updated', id, 'signingSecret' in changes ? 'its signing secret' : 'its settings');
    return redirectWithNotice(visit.c, visit.context, linkToURL(id), toStatus(outcome));
  } catch (error) {
    if (error instanceof StaleForm) return showSettings(visit, { status: 409, stale: error });
    return showSettings(visit, { notice: toRefusal('Nothing was saved', error), typed });
  }
}

async function showOverview(visit: InboxRequest, refusal?: Notice): Promise<Response> {
  const { c, context, visitor, inbox, form } = visit;
  const users = await listShownUsers(context.services.store.db, visitor);
  const user = users.find((userID) => userID === c.req.query('user'));
  const view = { ...readEventView(WEBHOOKS_PATH, c.req.query()), user };
  const urls = await Promise.all(users.map((userID) => inbox.listURLs(userID)));
  const holds = await Promise.all(users.map((userID) => listHolds({ ...visit, userID })));
  return renderWebhooks(
    c,
    context,
    { visitor, title: 'Webhooks', refusal },
    <OverviewPage
      users={users}
      urls={urls.flat()}
      holds={holds.flat()}
      view={view}
      page={await listEvents({ ...visit, userID: user ?? users[0] ?? visitor.userID }, view)}
      now={context.services.clock.now()}
      typed={form}
    />,
  );
}

export async function showURL(visit: InboxRequest, refusal?: Notice): Promise<Response> {
  const { c, context, visitor, userID, forwarding, form } = visit;
  const url = await requireURL(visit);
  const view = readEventView(linkToURL(url.id), c.req.query());
  const holder = await findUser(context.services.store.db, userID);
  return renderWebhooks(
    c,
    context,
    { visitor, title: titleOf(url), refusal },
    <URLPage
      site={context.services.site}
      url={url}
      attachment={await forwarding.findAttachment(userID, url.id)}
      mayForward={holder !== undefined && ceilingsCoverForwarding(holder.ceilings)}
      holds={await listHolds(visit, url.id)}
      view={view}
      page={await listEvents(visit, view, url.id)}
      typed={form}
    />,
  );
}

async function showSettings(visit: InboxRequest, refusal: FormRefusal = {}): Promise<Response> {
  const { c, context, visitor } = visit;
  const url = await requireURL(visit);
  const page = {
    visitor,
    title: `Settings · ${titleOf(url)}`,
    refusal: refusal.notice,
    status: refusal.status,
  };
  return renderWebhooks(c, context, page, <SettingsPage url={url} refusal={refusal} />);
}

function titleOf({ port }: WebhookURL): string {
  return `Webhooks for port ${port}`;
}
