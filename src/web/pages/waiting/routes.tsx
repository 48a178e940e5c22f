// These routes show the Waiting page, and accept changed tools.
import type { Hono } from 'hono';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { acceptPins, listPinChanges, type PinChange } from '../../../gateway/pins/pin-changes.js';
import { digest } from '../../../platform/secrets.js';
import { plural } from '../../../platform/text.js';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { render } from '../../layout.js';
import { type Notice, redirectWithNotice } from '../../notice.js';
import { readSessionForm, requireSession } from '../../session.js';
import { WAITING_SCRIPT, WAITING_STYLES } from './assets.js';
import { WAITING_PATH, WaitingPage } from './page.js';
import { listShownApprovals, listWaitingDigests, seesPins, selectWaitingPins } from './waiting.js';

export function addWaitingRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { store, clock, setup } = context.services;
  const { commandLine } = setup;

  /** Changes whenever the page would. */
  async function readVersion(visitor: SessionUser): Promise<string> {
    const ids = (await listShownApprovals(context, visitor)).map(({ id }) => id);
    return digest([...ids, ...(await listWaitingDigests(context, visitor))].join());
  }

  /** Server by server, since a diff loads every pin in its scope. */
  async function listChanges(): Promise<PinChange[]> {
    const servers = await selectWaitingPins(context).select('server').distinct().orderBy('server').execute();
    return (
      await Promise.all(servers.map(({ server }) => listPinChanges(store.db, commandLine, server)))
    ).flat();
  }

  app.get(WAITING_PATH, async (c) => {
    const visitor = await requireSession(c, context);
    const version = await readVersion(visitor);
    const changes = seesPins(visitor) ? await listChanges() : undefined;
    return renderDashboard(
      c,
      context,
      { visitor, section: 'waiting', title: 'Waiting', script: WAITING_SCRIPT, styles: WAITING_STYLES },
      <WaitingPage
        asks={await listShownApprovals(context, visitor)}
        changes={changes}
        version={version}
        now={clock.now()}
      />,
    );
  });

  app.get(`${WAITING_PATH}/version`, async (c) =>
    render(c, <data value={await readVersion(await requireSession(c, context))} />),
  );

  app.post(`${WAITING_PATH}/accept`, async (c) => {
    const { visitor, form } = await readSessionForm(c, context);
    const server = form.get('server') ?? '';
    // A digest covers its tool's name.
    const only = [...new Set(form.getAll('digest'))].map((shown) => ({ tool: '', digest: shown }));
    const acceptance = { commandLine, server, only, userID: visitor.userID, via: 'dashboard' };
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
