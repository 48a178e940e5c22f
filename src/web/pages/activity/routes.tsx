// This route shows the Activity page.
import { createSummarizer, listFilterChoices, searchVisibleEntries } from '../../../admin/audit-trail.js';
import { PERIODS } from '../../../audit/periods.js';
import type { PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { EVERYONE, type Router } from '../../router.js';
import { listShownServers } from '../../shown-servers.js';
import { ActivityPage } from './page.js';
import rowStyles from './rows.css?inline';
import activityStyles from './styles.css?inline';
import { ACTIVITY_PATH, readActivityView } from './view.js';

const PAGE_SIZE = 50;

export function addActivityRoutes(router: Router, context: PageContext): void {
  const { services, catalog } = context;
  const summarize = createSummarizer(services);

  router.get(
    { path: ACTIVITY_PATH, access: EVERYONE, nav: { label: 'Activity', position: 70 } },
    async (c, session) => {
      const view = readActivityView(c.req.query());
      const summary = await summarize(session, view.filter, PERIODS[view.period]);
      const listed = { ...view.filter, ...summary.range, beforeID: view.before ?? summary.range.beforeID };
      return renderDashboard(
        c,
        context,
        { session, section: ACTIVITY_PATH, title: 'Activity', styles: activityStyles + rowStyles },
        <ActivityPage
          view={view}
          summary={summary}
          trail={await searchVisibleEntries(services, session, listed, PAGE_SIZE)}
          choices={{
            ...(await listFilterChoices(services, session)),
            servers: listShownServers(catalog, session),
          }}
        />,
      );
    },
  );
}
