// This is the frame of every dashboard page: the navigation, the notice and any problems with the config.
import type { Context } from 'hono';
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { listCurrentConfigProblems } from '../admin/config-problems.js';
import type { SessionUser } from '../auth/login/sessions.js';
import { printable } from '../platform/text.js';
import liveScript from './browser/live.ts?inline';
import { LIVE_FIELD } from './browser/shared.js';
import { useLevel } from './components/current-user.js';
import { NeedsScript } from './components/session-form.js';
import type { AppEnv, PageContext } from './context.js';
import { type Assets, Document, render, renderUpdate } from './layout.js';
import { listLinks, Navigation } from './navigation.js';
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

/** Answers with `content`, which brings its own h1, inside the frame. */
export async function renderDashboard(
  c: Context<AppEnv>,
  context: PageContext,
  page: DashboardPage,
  content: Child,
): Promise<Response> {
  const { session, section, title, script, styles = '', status } = page;
  const navigation = (
    <Navigation session={session} links={await listLinks(c.get('navigation'), session, section)} />
  );
  const body = (
    <>
      <div id="problems" data-live="">
        <ConfigProblems problems={await listCurrentConfigProblems(context.services)} />
      </div>
      {content}
    </>
  );
  // A request for news needs no assets, and must not use up a notice that waits for the next page.
  if (c.req.method === 'GET' && c.req.query(LIVE_FIELD) !== undefined)
    return renderUpdate(
      c,
      <>
        {navigation}
        {body}
      </>,
      status,
    );

  const notice = page.notice ?? takeNotice(c, context);
  const layout = (
    <Document title={title}>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      {navigation}
      <main id="main">
        <NeedsScript site={context.services.site} />
        {notice && <NoticeBar notice={notice} />}
        {body}
      </main>
      <div id="behind" class="toast" aria-live="assertive" />
    </Document>
  );
  return render(c, layout, status, { layoutScript: liveScript, script, styles: dashboardStyles + styles });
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
