// This is the frame of the Webhooks pages, which keep themselves up to date.
import type { Context } from 'hono';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { UserBadge } from '../../../web/components/current-user.js';
import type { AppEnv, PageContext } from '../../../web/context.js';
import { renderDashboard } from '../../../web/dashboard-layout.js';
import { render } from '../../../web/layout.js';
import type { FormRefusal, Notice } from '../../../web/notice.js';
import editorStyles from '../../../web/styles/editor.css?inline';
import liveStyles from '../../../web/styles/live.css?inline';
import liveScript from '../browser/live.ts?inline';
import { WEBHOOKS_PATH } from './paths.js';
import webhooksStyles from './styles.css?inline';

interface Page {
  readonly session: SessionUser;
  readonly title: string;
  /** This says why a post that this page answers was refused. */
  readonly refusal?: Notice | undefined;
  readonly status?: FormRefusal['status'];
}

/** The script asks for the same address with `live`. It gets no layout, which would use up a waiting notice. */
export function renderWebhooks(
  c: Context<AppEnv>,
  context: PageContext,
  { session, title, refusal, status = refusal && 400 }: Page,
  content: JSX.Element,
): Promise<Response> {
  if (c.req.method === 'GET' && c.req.query('live') !== undefined) return render(c, content);
  const page = {
    section: WEBHOOKS_PATH,
    script: liveScript,
    styles: editorStyles + liveStyles + webhooksStyles,
  } as const;
  return renderDashboard(c, context, { ...page, session, title, notice: refusal, status }, content);
}

/** Shows a page's title and the switch for its updates, which the script fetches from `source`. */
export function LiveHeading({
  title,
  source,
  userID,
}: {
  title: string;
  source: string;
  userID?: string;
}): JSX.Element {
  return (
    <>
      <div class="row top">
        <h1>
          <bdi>{title}</bdi>
          {userID && <UserBadge userID={userID} />}
        </h1>
        <div id="controls" data-source={source} hidden>
          <span id="live" role="status">
            Live
          </span>
          <button type="button" id="pause">
            Pause
          </button>
        </div>
      </div>
      <div id="fault" role="alert" />
      <span id="copied" class="unseen" role="status" />
    </>
  );
}
