// These routes show the Activity page, and the parts that its script fetches to keep it live.
import { readCallSeries } from '../../../audit/call-series.js';
import type { AuditEntry } from '../../../audit/entries.js';
import { searchTrail, type TrailPage } from '../../../audit/search.js';
import { confinedTo, type SessionUser } from '../../../auth/login/sessions.js';
import activityScript from '../../browser/activity.ts?inline';
import type { PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { render } from '../../layout.js';
import { EVERYONE, type Router } from '../../router.js';
import { listShownServers } from '../../shown-servers.js';
import liveStyles from '../../styles/live.css?inline';
import { Chart } from './chart.js';
import { ActivityPage, NewRows } from './page.js';
import activityStyles from './styles.css?inline';
import { ACTIVITY_PATH, type ActivityView, PERIODS, readActivityView, readID } from './view.js';

const PAGE_SIZE = 50;

export function addActivityRoutes(router: Router, context: PageContext): void {
  const { store, clock } = context.services;
  const confine = (session: SessionUser, { filter }: ActivityView) => ({
    ...filter,
    user: confinedTo(session) ?? filter.user,
  });
  const readSeries = (session: SessionUser, view: ActivityView) =>
    readCallSeries(store.db, confine(session, view), PERIODS[view.period], clock.now());

  async function readTrail(session: SessionUser, view: ActivityView, afterID?: number): Promise<TrailPage> {
    const trail = await searchTrail(
      store.db,
      { ...confine(session, view), afterID, beforeID: view.before },
      PAGE_SIZE,
    );
    if (session.user.level !== 'viewer') return trail;
    return { ...trail, entries: trail.entries.map(hidePrivate) };
  }

  router.get(
    { path: ACTIVITY_PATH, access: EVERYONE, nav: { label: 'Activity', position: 70 } },
    async (c, session) => {
      const view = readActivityView(c.req.query());
      const servers = listShownServers(context.catalog, session).map(({ name }) => name);
      return renderDashboard(
        c,
        context,
        {
          session,
          section: ACTIVITY_PATH,
          title: 'Activity',
          script: activityScript,
          styles: liveStyles + activityStyles,
        },
        <ActivityPage
          view={view}
          series={await readSeries(session, view)}
          trail={await readTrail(session, view)}
          servers={servers}
        />,
      );
    },
  );

  router.get({ path: `${ACTIVITY_PATH}/new`, access: EVERYONE }, async (c, session) => {
    const view = readActivityView(c.req.query());
    return render(
      c,
      <NewRows view={view} trail={await readTrail(session, view, readID(c.req.query('after')))} />,
    );
  });

  router.get({ path: `${ACTIVITY_PATH}/chart`, access: EVERYONE }, async (c, session) => {
    const view = readActivityView(c.req.query());
    return render(c, <Chart view={view} series={await readSeries(session, view)} />);
  });
}

/** A viewer must not see a URI, which is a read's argument, or a reload's detail, which quotes a command or a URL. */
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
