// These routes show the Waiting page, and accept changed tools.
import type { SessionUser } from '../../../auth/login/sessions.js';
import { acceptPins, listPinChanges, type PinChange } from '../../../gateway/pins/pin-changes.js';
import { digest } from '../../../platform/secrets.js';
import { plural } from '../../../platform/text.js';
import waitingScript from '../../browser/waiting.ts?inline';
import type { PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { render } from '../../layout.js';
import { type Notice, redirectWithNotice } from '../../notice.js';
import { ADMINS, EVERYONE, type Router } from '../../router.js';
import { WAITING_PATH, WaitingPage } from './page.js';
import waitingStyles from './styles.css?inline';
import {
  countWaiting,
  listShownApprovals,
  listWaitingDigests,
  seesPins,
  selectWaitingPins,
} from './waiting.js';

export function addWaitingRoutes(router: Router, context: PageContext): void {
  const { store, clock, setup } = context.services;
  const { commandLine } = setup;

  /** The version changes whenever the page would. */
  async function readVersion(session: SessionUser): Promise<string> {
    const ids = (await listShownApprovals(context, session)).map(({ id }) => id);
    return digest([...ids, ...(await listWaitingDigests(context, session))].join());
  }

  /** This goes server by server, since a diff loads every pin in its scope. */
  async function listChanges(): Promise<PinChange[]> {
    const servers = await selectWaitingPins(context).select('server').distinct().orderBy('server').execute();
    return (
      await Promise.all(servers.map(({ server }) => listPinChanges(store.db, commandLine, server)))
    ).flat();
  }

  router.get(
    {
      path: WAITING_PATH,
      access: EVERYONE,
      nav: { label: 'Waiting', position: 10, count: (session) => countWaiting(context, session) },
    },
    async (c, session) => {
      const version = await readVersion(session);
      const changes = seesPins(session) ? await listChanges() : undefined;
      return renderDashboard(
        c,
        context,
        { session, section: WAITING_PATH, title: 'Waiting', script: waitingScript, styles: waitingStyles },
        <WaitingPage
          asks={await listShownApprovals(context, session)}
          changes={changes}
          version={version}
          now={clock.now()}
        />,
      );
    },
  );

  router.get({ path: `${WAITING_PATH}/version`, access: EVERYONE }, async (c, session) =>
    render(c, <data value={await readVersion(session)} />),
  );

  router.post({ path: `${WAITING_PATH}/accept`, access: ADMINS }, async (c, { session, form }) => {
    const server = form.get('server') ?? '';
    // A digest covers its tool's name.
    const only = [...new Set(form.getAll('digest'))].map((shown) => ({ tool: '', digest: shown }));
    const acceptance = { commandLine, server, only, userID: session.userID, via: 'dashboard' };
    const accepted = new Set(
      (await acceptPins(store, acceptance, clock.now())).map((change) => change.digest),
    );
    const done = `Accepted ${plural(accepted.size, 'change')}.`;
    const notice: Notice =
      accepted.size > 0 && accepted.size === only.length
        ? { role: 'status', text: done }
        : {
            role: 'alert',
            text: `${accepted.size > 0 ? done : 'Nothing was accepted.'} A tool has changed again since you saw it, or was already accepted. What still waits is below.`,
          };
    return redirectWithNotice(c, context, WAITING_PATH, notice);
  });
}
