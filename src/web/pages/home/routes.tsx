// This route gathers what the Home page shows. It reads the totals and a few entries, never the whole audit trail.
import { createSummarizer, searchVisibleEntries } from '../../../admin/audit-trail.js';
import { PERIODS } from '../../../audit/periods.js';
import type { PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { EVERYONE, type Router } from '../../router.js';
import { listShownServers } from '../../shown-servers.js';
import rowStyles from '../activity/rows.css?inline';
import { countWaitingByKind } from '../waiting/waiting.js';
import { listSetupSteps } from './next-steps.js';
import { HomePage } from './page.js';
import homeStyles from './styles.css?inline';

const PATH = '/dashboard/home';
const LATEST_ENTRIES = 6;

export function addHomeRoutes(router: Router, context: PageContext): void {
  const { services, catalog } = context;
  const summarize = createSummarizer(services);

  router.get({ path: PATH, access: EVERYONE, nav: { label: 'Home', position: 0 } }, async (c, session) => {
    const { entries } = await searchVisibleEntries(services, session, {}, LATEST_ENTRIES);
    const { total } = await summarize(session, {}, PERIODS.day);
    return renderDashboard(
      c,
      context,
      { session, section: PATH, title: 'Home', styles: rowStyles + homeStyles },
      <HomePage
        servers={listShownServers(catalog, session)}
        waiting={await countWaitingByKind(context, session)}
        steps={await listSetupSteps(context, session)}
        total={total}
        entries={entries}
      />,
    );
  });
}
