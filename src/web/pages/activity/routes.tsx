// These routes show the Activity page, and the parts that its script fetches to keep it live.
import { readVisibleCallSeries, searchVisibleEntries } from '../../../admin/audit-trail.js';
import type { TrailPage } from '../../../audit/search.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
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
  const readSeries = (session: SessionUser, view: ActivityView) =>
    readVisibleCallSeries(context.services, session, view.filter, PERIODS[view.period]);

  async function readTrail(session: SessionUser, view: ActivityView, afterID?: number): Promise<TrailPage> {
    return searchVisibleEntries(
      context.services,
      session,
      { ...view.filter, afterID, beforeID: view.before },
      PAGE_SIZE,
    );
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
