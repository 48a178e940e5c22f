// These routes show, download, replay and skip events, and send a test event.
import type { Hono } from 'hono';
import type { AppEnv, PageContext } from '../../../web/context.js';
import { redirectWithNotice } from '../../../web/notice.js';
import { PROVIDERS } from '../tools/providers.js';
import { EventHeading, EventPage, versionOf } from './event-page.js';
import {
  audit,
  hidePrivateOfEvent,
  openPage,
  openPost,
  readShownEvent,
  requireEvent,
  requireURL,
  toRefusal,
  toStatus,
} from './inbox-request.js';
import { renderWebhooks } from './layout.js';
import { EVENTS_PATH, linkToEvent, linkToURL, URLS_PATH } from './paths.js';
import { choose } from './settings-form.js';
import { showURL } from './url-routes.js';

/** A stranger's bytes leave our origin as a file, and never as a page. */
const DOWNLOAD = {
  'content-type': 'application/octet-stream',
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

export function addWebhookEventRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { clock } = context.services;

  app.get(`${EVENTS_PATH}/:id`, async (c) => {
    const visit = await openPage(c, context);
    const { inbox, visitor, userID } = visit;
    const summary = requireEvent(await inbox.findEvent(userID, c.req.param('id')));
    const url = await requireURL(visit, summary.channelID);
    if (c.req.query('live') === versionOf(summary, url))
      return c.body(null, 204, { 'cache-control': 'no-store' });
    const content = visit.isViewer ? (
      <>
        <EventHeading event={hidePrivateOfEvent(summary)} url={url} />
        <p class="muted">Its headers and bodies are not shown to viewers.</p>
      </>
    ) : (
      <EventPage event={await readShownEvent(visit, summary.id)} url={url} />
    );
    return renderWebhooks(c, context, { visitor, title: 'Webhook event' }, content);
  });

  for (const side of ['request', 'answer'] as const) {
    app.get(`${EVENTS_PATH}/:id/${side}-body`, async (c) => {
      const event = await readShownEvent(await openPage(c, context), c.req.param('id'));
      const disposition = `attachment; filename="${event.id}-${side}.bin"`;
      const body = new Uint8Array(event[side]?.body ?? []);
      return c.body(body, 200, { ...DOWNLOAD, 'content-disposition': disposition });
    });
  }

  app.post(`${URLS_PATH}/:id/test`, async (c) => {
    const visit = await openPost(c, context);
    const { inbox, userID, form } = visit;
    const { id: channelID } = await requireURL(visit);
    const { sendTestEvent } = await import('../tools/event-sender.js');
    try {
      const { event, signed } = await sendTestEvent({ inbox, clock }, userID, {
        channelID,
        provider: choose('provider', form.get('provider'), PROVIDERS),
        eventType: form.get('type')?.trim(),
        path: form.get('path')?.trim(),
        // A browser sends every line break of a text area as CRLF.
        body: form.get('body')?.replaceAll('\r\n', '\n') || undefined,
      });
      await audit(visit, 'sent', event.id, 'a test event');
      const text = `The test event was sent, ${signed ? 'signed' : 'unsigned'}.`;
      return redirectWithNotice(c, context, linkToEvent(event.id), toStatus(text));
    } catch (error) {
      return showURL(visit, toRefusal('Nothing was sent', error));
    }
  });

  app.post(`${EVENTS_PATH}/:id/replay`, async (c) => {
    const visit = await openPost(c, context);
    const { inbox, userID, form } = visit;
    const { id: eventID } = requireEvent(await inbox.findEvent(userID, c.req.param('id')));
    const { replayEvent } = await import('../tools/event-sender.js');
    try {
      const provider = form.get('provider') ? choose('provider', form.get('provider'), PROVIDERS) : undefined;
      const { event, signed } = await replayEvent({ inbox, clock }, userID, { eventID, provider });
      await audit(visit, 'sent', event.id, `a replay of ${eventID}`);
      const text = `This is the replay${signed ? ', signed afresh' : ''}.`;
      return redirectWithNotice(c, context, linkToEvent(event.id), toStatus(text));
    } catch (error) {
      return redirectWithNotice(c, context, linkToEvent(eventID), toRefusal('Nothing was replayed', error));
    }
  });

  app.post(`${EVENTS_PATH}/:id/skip`, async (c) => {
    const visit = await openPost(c, context);
    const { inbox, forwarding, userID } = visit;
    const { id, channelID } = requireEvent(await inbox.findEvent(userID, c.req.param('id')));
    const notice = await forwarding.skip(userID, id).then(
      () => audit(visit, 'skipped', id, 'an event').then(() => toStatus('The event was skipped.')),
      (error) => toRefusal('Nothing was skipped', error),
    );
    return redirectWithNotice(c, context, linkToURL(channelID), notice);
  });
}
