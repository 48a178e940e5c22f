// This is the frame of every dashboard page: the navigation, the notice and any problems with the config.
import type { Context } from 'hono';
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { SessionUser } from '../auth/login/sessions.js';
import type { Site } from '../http/site.js';
import { printable } from '../platform/text.js';
import { listConfigProblems } from '../store/config-problems.js';
import { useLevel } from './components/current-user.js';
import type { AppEnv, PageContext } from './context.js';
import { DASHBOARD_STYLES } from './dashboard-styles.js';
import { type Assets, Document, Logo, render } from './layout.js';
import { type Notice, NoticeBar, takeNotice } from './notice.js';
import { hasUserAccounts } from './pages/servers/user-accounts.js';
import { NeedsScript } from './pages/sign-in/pages.js';
import { countWaiting } from './pages/waiting/waiting.js';
import { ROUTE_ACCESS } from './route-access.js';
import { showServer } from './shown-servers.js';

const SECTIONS = {
  waiting: 'Waiting',
  servers: 'Servers',
  tunnels: 'Tunnels',
  webhooks: 'Webhooks',
  clients: 'Clients',
  agents: 'AI agents',
  activity: 'Activity',
  users: 'Users',
  accounts: 'Linked accounts',
  account: 'Account',
} as const;

type SectionName = keyof typeof SECTIONS;

export interface DashboardPage {
  readonly visitor: SessionUser;
  readonly section: SectionName;
  readonly title: string;
  /** Constant text, never data. It runs as a module, and may fetch from our own origin. */
  readonly script?: string;
  readonly styles?: string;
  /** For a page that answers a post itself. After `redirectWithNotice` there is no need. */
  readonly notice?: Notice | undefined;
  readonly status?: ContentfulStatusCode | undefined;
}

/** Answers with `content`, which brings its own h1, inside the `DashboardLayout`. */
export async function renderDashboard(
  c: Context<AppEnv>,
  context: PageContext,
  page: DashboardPage,
  content: Child,
): Promise<Response> {
  const assets = { script: page.script, styles: DASHBOARD_STYLES + (page.styles ?? '') };
  const waiting = await countWaiting(context, page.visitor);
  const notice = page.notice ?? takeNotice(c, context);
  const { store, replicas } = context.services;
  const problems = await listConfigProblems(store.db, replicas ? [replicas.id, ...replicas.list()] : ['']);
  const layout = (
    <DashboardLayout
      page={{ ...page, notice }}
      site={context.services.site}
      assets={assets}
      waiting={waiting}
      sections={listSections(context, page.visitor)}
    >
      <ConfigProblems problems={problems} />
      {content}
    </DashboardLayout>
  );
  return render(c, layout, page.status, assets);
}

function listSections({ catalog }: PageContext, visitor: SessionUser): SectionName[] {
  const { level } = visitor.user;
  const canLink =
    level !== 'viewer' &&
    catalog.sections.some((section) => hasUserAccounts(section) && showServer(section, visitor));
  return (Object.keys(SECTIONS) as SectionName[]).filter(
    (section) =>
      ROUTE_ACCESS[`GET /dashboard/${section}`]?.includes(level) && (section !== 'accounts' || canLink),
  );
}

interface Props {
  readonly page: DashboardPage;
  readonly site: Site;
  readonly assets: Assets;
  readonly waiting: number;
  readonly sections: readonly SectionName[];
  readonly children: Child;
}

function DashboardLayout({ page, site, assets, waiting, sections, children }: Props): JSX.Element {
  const { user, isInTeam } = page.visitor;
  return (
    <Document title={page.title} assets={assets}>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header>
        <Logo />
        <span id="signed-in">
          Signed in as <b>{user.id}</b>
          {isInTeam && ` · ${user.level}`}
        </span>
        <nav aria-label="Dashboard">
          {sections.map((section) => (
            <a href={`/dashboard/${section}`} aria-current={section === page.section ? 'page' : undefined}>
              {SECTIONS[section]}
              {section === 'waiting' && (
                <span id="waiting-count" class="count" hidden={waiting === 0}>
                  {waiting}
                </span>
              )}
            </a>
          ))}
        </nav>
      </header>
      <main id="main">
        <NeedsScript site={site} />
        {page.notice && <NoticeBar notice={page.notice} />}
        {children}
      </main>
    </Document>
  );
}

/** Only an admin is told the causes, which name the host's paths and servers that others may not see. */
function ConfigProblems({ problems }: { problems: readonly string[] }): JSX.Element | null {
  const isAdmin = useLevel() === 'admin';
  if (problems.length === 0) return null;
  return (
    <section id="config-problems" class="notice alert" aria-label="Config problems">
      <b>The saved config is not fully in force.</b>
      {isAdmin ? (
        <ul>
          {problems.map((problem) => (
            <li>{printable(problem)}</li>
          ))}
        </ul>
      ) : (
        ' An admin can see why here, or with "gatehouse status".'
      )}
    </section>
  );
}
