// These routes show the Waiting page, and accept or reject changed tools.
import { maySeePins } from '../../../access/users/levels.js';
import { previewHeldCalls } from '../../../admin/call-previews.js';
import { viaDashboard } from '../../../admin/context.js';
import { decidePins, listWaitingPinChanges } from '../../../admin/pins.js';
import { digest } from '../../../platform/secrets.js';
import { plural } from '../../../platform/text.js';
import { LIVE_FIELD, WAITING_VERSION_PATH } from '../../browser/shared.js';
import type { PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { type Notice, redirectWithNotice } from '../../notice.js';
import { ADMINS, EVERYONE, type Router } from '../../router.js';
import { linkToServer } from '../servers/list-page.js';
import changeStyles from './changes.css?inline';
import { WAITING_PATH, WaitingPage } from './page.js';
import waitingStyles from './styles.css?inline';
import { countWaiting, listWaitingDigests, listWaitingHosts } from './waiting.js';

const OUTCOMES = { accept: 'accepted', reject: 'rejected' } as const;

export function addWaitingRoutes(router: Router, context: PageContext): void {
  const { clock, setup } = context.services;
  const { commandLine } = setup;

  router.get(
    {
      path: WAITING_PATH,
      access: EVERYONE,
      nav: { label: 'Waiting', position: 10, count: (session) => countWaiting(context, session) },
    },
    async (c, session) => {
      // Diffs are costly to work out, so a poll gets them only when they have changed.
      const changesVersion = digest((await listWaitingDigests(context, session)).join());
      const changes =
        maySeePins(session) && !c.req.query(LIVE_FIELD)?.includes(changesVersion)
          ? await listWaitingPinChanges(context.services, commandLine)
          : undefined;
      return renderDashboard(
        c,
        context,
        { session, section: WAITING_PATH, title: 'Waiting', styles: waitingStyles + changeStyles },
        <WaitingPage
          calls={await previewHeldCalls(context.services, session)}
          hosts={await listWaitingHosts(context, session)}
          changes={changes}
          changesVersion={changesVersion}
          now={clock.now()}
        />,
      );
    },
  );

  // A page with no source of its own asks here for the count in the navigation.
  router.get({ path: WAITING_VERSION_PATH, access: EVERYONE }, (c, session) =>
    renderDashboard(c, context, { session, section: WAITING_PATH, title: 'Waiting' }, null),
  );

  for (const [verb, outcome] of Object.entries(OUTCOMES)) {
    router.post({ path: `${WAITING_PATH}/${verb}`, access: ADMINS }, async (c, { session, form }) => {
      const server = form.get('server') ?? '';
      // A digest covers its tool's name.
      const digests = [...new Set(form.getAll('digest'))];
      const selection = { commandLine, server, digests };
      const { length } = await decidePins(viaDashboard(context.services, session), outcome, selection);
      const done =
        length > 0
          ? `${outcome === 'accepted' ? 'Accepted' : 'Rejected'} ${plural(length, 'change')}.`
          : `Nothing was ${outcome}.`;
      const later = outcome === 'rejected' ? ' You can still accept a change on its server’s page.' : '';
      const notice: Notice =
        length > 0 && length === digests.length
          ? { role: 'status', text: done + later }
          : {
              role: 'alert',
              text: `${done} A tool has changed again since you saw it, or was already decided. What still waits is below.`,
            };
      const back = form.get('page') === 'server' ? linkToServer(server) : WAITING_PATH;
      return redirectWithNotice(c, context, back, notice);
    });
  }
}
