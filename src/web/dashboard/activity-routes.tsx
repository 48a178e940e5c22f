import type { Hono } from 'hono';
import { readCallSeries } from '../../audit/call-series.js';
import { searchTrail } from '../../audit/search-trail.js';
import { render } from '../layout.js';
import { requireOwner } from '../owner/require-owner.js';
import type { AppEnv, PageContext } from '../page-context.js';
import { Chart } from './activity-chart.js';
import { ActivityPage, NewRows } from './activity-page.js';
import { ACTIVITY_SCRIPT } from './activity-script.js';
import { ACTIVITY_STYLES } from './activity-styles.js';
import { ACTIVITY_PATH, type ActivityView, PERIODS, readActivityView, readID } from './activity-view.js';
import { renderDashboard } from './dashboard-layout.js';

const PAGE_SIZE = 50;

export function addActivityRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { store, clock } = context.auth;
  const readSeries = ({ filter, period }: ActivityView) =>
    readCallSeries(store.db, filter, PERIODS[period], clock.now());
  const readTrail = ({ filter, before }: ActivityView, afterID?: number) =>
    searchTrail(store.db, { ...filter, afterID, beforeID: before }, PAGE_SIZE);

  app.get(ACTIVITY_PATH, async (c) => {
    const owner = await requireOwner(c, context);
    const view = readActivityView(c.req.query());
    const servers = context.catalog.sections.map(({ name }) => name);
    return renderDashboard(
      c,
      context,
      { owner, section: 'activity', title: 'Activity', script: ACTIVITY_SCRIPT, styles: ACTIVITY_STYLES },
      <ActivityPage
        view={view}
        series={await readSeries(view)}
        trail={await readTrail(view)}
        servers={servers}
      />,
    );
  });

  app.get(`${ACTIVITY_PATH}/new`, async (c) => {
    await requireOwner(c, context);
    const view = readActivityView(c.req.query());
    return render(c, <NewRows view={view} trail={await readTrail(view, readID(c.req.query('after')))} />);
  });

  app.get(`${ACTIVITY_PATH}/chart`, async (c) => {
    await requireOwner(c, context);
    const view = readActivityView(c.req.query());
    return render(c, <Chart view={view} series={await readSeries(view)} />);
  });
}
