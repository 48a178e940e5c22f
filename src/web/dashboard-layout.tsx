// This is the frame of every dashboard page: the navigation, the notice and any problems with the config.
import type { Context } from 'hono';
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { listCurrentConfigProblems } from '../admin/config-problems.js';
import type { SessionUser } from '../auth/login/sessions.js';
import type { Site } from '../http/site.js';
import { printable } from '../platform/text.js';
import { useLevel } from './components/current-user.js';
import { NeedsScript } from './components/session-form.js';
import type { AppEnv, NavLink, PageContext } from './context.js';
import { type Assets, Document, Logo, render } from './layout.js';
import { type Notice, NoticeBar, takeNotice } from './notice.js';
import dashboardStyles from './styles/dashboard.css?inline';

export interface DashboardPage extends Assets {
  readonly session: SessionUser;
  /** The path of the navigation item that the page belongs to. */
  readonly section: string;
  readonly title: string;
  /** A page that answers a post itself sets this. After `redirectWithNotice`, a cookie brings the notice. */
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
  const assets = { script: page.script, styles: dashboardStyles + (page.styles ?? '') };
  const links = await listLinks(c.get('navigation'), page.session);
  const notice = page.notice ?? takeNotice(c, context);
  const problems = await listCurrentConfigProblems(context.services);
  const layout = (
    <DashboardLayout page={{ ...page, notice }} site={context.services.site} links={links}>
      <ConfigProblems problems={problems} />
      {content}
    </DashboardLayout>
  );
  return render(c, layout, page.status, assets);
}

interface ShownLink {
  readonly path: string;
  readonly label: string;
  readonly count: number | undefined;
}

function listLinks(navigation: readonly NavLink[], session: SessionUser): Promise<ShownLink[]> {
  return Promise.all(
    navigation
      .filter(({ levels, isShown }) => levels.includes(session.user.level) && (isShown?.(session) ?? true))
      .map(async ({ path, label, count }) => ({ path, label, count: await count?.(session) })),
  );
}

interface Props {
  readonly page: DashboardPage;
  readonly site: Site;
  readonly links: readonly ShownLink[];
  readonly children: Child;
}

function DashboardLayout({ page, site, links, children }: Props): JSX.Element {
  const { user, isInTeam } = page.session;
  return (
    <Document title={page.title}>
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
          {links.map(({ path, label, count }) => (
            <a href={path} aria-current={path === page.section ? 'page' : undefined}>
              {label}
              {count !== undefined && (
                <span id={`${label.toLowerCase()}-count`} class="count" hidden={count === 0}>
                  {count}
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
