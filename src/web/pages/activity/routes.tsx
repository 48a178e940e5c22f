// These routes show the Activity page, and the parts that its script fetches to keep it live.
import type { Hono } from 'hono';
import { readCallSeries } from '../../../audit/call-series.js';
import type { AuditEntry } from '../../../audit/entries.js';
import { searchTrail, type TrailPage } from '../../../audit/search.js';
import { confinedTo, type SessionUser } from '../../../auth/login/sessions.js';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { render } from '../../layout.js';
import { requireSession } from '../../session.js';
import { listShownServers } from '../../shown-servers.js';
import { Chart } from './chart.js';
import { ActivityPage, NewRows } from './page.js';
import { ACTIVITY_SCRIPT } from './script.js';
import { ACTIVITY_STYLES } from './styles.js';
import { ACTIVITY_PATH, type ActivityView, PERIODS, readActivityView, readID } from './view.js';

const PAGE_SIZE = 50;

export function addActivityRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { store, clock } = context.services;
  const confine = (visitor: SessionUser, { filter }: ActivityView) => ({
    ...filter,
    user: confinedTo(visitor) ?? filter.user,
  });
  const readSeries = (visitor: SessionUser, view: ActivityView) =>
    readCallSeries(store.db, confine(visitor, view), PERIODS[view.period], clock.now());

  async function readTrail(visitor: SessionUser, view: ActivityView, afterID?: number): Promise<TrailPage> {
    const trail = await searchTrail(
      store.db,
      { ...confine(visitor, view), afterID, beforeID: view.before },
      PAGE_SIZE,
    );
    if (visitor.user.level !== 'viewer') return trail;
    return { ...trail, entries: trail.entries.map(hidePrivate) };
  }

  app.get(ACTIVITY_PATH, async (c) => {
    const visitor = await requireSession(c, context);
    const view = readActivityView(c.req.query());
    const servers = listShownServers(context.catalog, visitor).map(({ name }) => name);
    return renderDashboard(
      c,
      context,
      { visitor, section: 'activity', title: 'Activity', script: ACTIVITY_SCRIPT, styles: ACTIVITY_STYLES },
      <ActivityPage
        view={view}
        series={await readSeries(visitor, view)}
        trail={await readTrail(visitor, view)}
        servers={servers}
      />,
    );
  });

  app.get(`${ACTIVITY_PATH}/new`, async (c) => {
    const visitor = await requireSession(c, context);
    const view = readActivityView(c.req.query());
    return render(
      c,
      <NewRows view={view} trail={await readTrail(visitor, view, readID(c.req.query('after')))} />,
    );
  });

  app.get(`${ACTIVITY_PATH}/chart`, async (c) => {
    const visitor = await requireSession(c, context);
    const view = readActivityView(c.req.query());
    return render(c, <Chart view={view} series={await readSeries(visitor, view)} />);
  });
}

/** For a viewer. A URI is a read's argument, and a reload's entry quotes a server's command, URL or fault. */
function hidePrivate(entry: AuditEntry): AuditEntry {
  const { kind, server, name, detail } = entry;
  const isURI =
    kind === 'call' && /[:/]/.test(name ?? '') && (server === null || detail?.startsWith('resources/'));
  const isReload = kind === 'config' && name === null && (server !== null || entry.outcome === 'rejected');
  return {
    ...entry,
    name: isURI ? null : name,
    detail: isReload ? null : detail,
    arguments: null,
    result: null,
  };
}
