// These routes show, download, replay and skip events, and send a test event.
import { redirectWithNotice } from '../../../web/notice.js';
import { ADMINS_AND_MEMBERS, EVERYONE, type Router } from '../../../web/router.js';
import { replayWebhook, sendTestWebhook, skipWebhook } from '../admin.js';
import { PROVIDERS } from '../tools/providers.js';
import { EventHeading, EventPage, versionOf } from './event-page.js';
import {
  openPage,
  openPost,
  readShownEvent,
  redactEventForViewer,
  requireEvent,
  requireURL,
  toRefusal,
  toStatus,
  type WebhookPageContext,
} from './inbox-request.js';
import { renderWebhooks } from './layout.js';
import { EVENTS_PATH, linkToEvent, linkToURL, URLS_PATH } from './paths.js';
import { choose } from './settings-form.js';
import { showURL } from './url-routes.js';

/** An event's body is untrusted, so it is served as a download and never as a page. */
const DOWNLOAD = {
  'content-type': 'application/octet-stream',
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

export function addWebhookEventRoutes(router: Router, context: WebhookPageContext): void {
  router.get({ path: `${EVENTS_PATH}/:id`, access: EVERYONE }, async (c, session) => {
    const request = await openPage(c, context, session);
    const { inbox, userID } = request;
    const summary = requireEvent(await inbox.findEvent(userID, c.req.param('id')));
    const url = await requireURL(request, summary.channelID);
    const page = { session, title: 'Webhook event' };
    // The bodies are not read again for a live page that already shows this version.
    if (c.req.query('live') === versionOf(summary, url)) return renderWebhooks(c, context, page, null);
    const content = request.isViewer ? (
      <>
        <EventHeading event={redactEventForViewer(summary)} url={url} />
        <p class="muted">Its headers and bodies are not shown to viewers.</p>
      </>
    ) : (
      <EventPage event={await readShownEvent(request, summary.id)} url={url} />
    );
    return renderWebhooks(c, context, page, content);
  });

  for (const side of ['request', 'answer'] as const) {
    router.get(
      { path: `${EVENTS_PATH}/:id/${side}-body`, access: ADMINS_AND_MEMBERS },
      async (c, session) => {
        const event = await readShownEvent(await openPage(c, context, session), c.req.param('id'));
        const disposition = `attachment; filename="${event.id}-${side}.bin"`;
        const body = new Uint8Array(event[side]?.body ?? []);
        return c.body(body, 200, { ...DOWNLOAD, 'content-disposition': disposition });
      },
    );
  }

  router.post({ path: `${URLS_PATH}/:id/test`, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    const { form } = request;
    const { id: channelID } = await requireURL(request);

    try {
      const { event, signed } = await sendTestWebhook(request, {
        channelID,
        provider: choose('provider', form.get('provider'), PROVIDERS),
        eventType: form.get('type')?.trim(),
        path: form.get('path')?.trim(),
        // A browser sends every line break of a text area as CRLF.
        body: form.get('body')?.replaceAll('\r\n', '\n') || undefined,
      });

      const text = `The test event was queued for delivery, ${signed ? 'signed' : 'unsigned'}.`;
      return redirectWithNotice(c, context, linkToEvent(event.id), toStatus(text));
    } catch (error) {
      return showURL(request, toRefusal('Nothing was sent', error));
    }
  });

  router.post({ path: `${EVENTS_PATH}/:id/replay`, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    const { inbox, userID, form } = request;
    const { id: eventID } = requireEvent(await inbox.findEvent(userID, c.req.param('id')));

    try {
      const provider = form.get('provider') ? choose('provider', form.get('provider'), PROVIDERS) : undefined;
      const { event, signed } = await replayWebhook(request, { eventID, provider });

      const text = `This is the replay${signed ? ', with a new signature' : ''}.`;
      return redirectWithNotice(c, context, linkToEvent(event.id), toStatus(text));
    } catch (error) {
      return redirectWithNotice(c, context, linkToEvent(eventID), toRefusal('Nothing was replayed', error));
    }
  });

  router.post({ path: `${EVENTS_PATH}/:id/skip`, access: ADMINS_AND_MEMBERS }, async (c, post) => {
    const request = await openPost(c, context, post);
    const { inbox, userID } = request;
    const { id, channelID } = requireEvent(await inbox.findEvent(userID, c.req.param('id')));
    const notice = await skipWebhook(request, id).then(
      () => toStatus('The event was skipped.'),
      (error) => toRefusal('Nothing was skipped', error),
    );
    return redirectWithNotice(c, context, linkToURL(channelID), notice);
  });
}
