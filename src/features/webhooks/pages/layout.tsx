// This is the frame of the Webhooks pages.
import type { Context } from 'hono';
import type { Child } from 'hono/jsx';
import type { SessionUser } from '../../../auth/login/sessions.js';
import snippetsScript from '../../../web/browser/snippets.ts?inline';
import type { AppEnv, PageContext } from '../../../web/context.js';
import { renderDashboard } from '../../../web/dashboard-layout.js';
import type { FormRefusal, Notice } from '../../../web/notice.js';
import editorStyles from '../../../web/styles/editor.css?inline';
import { WEBHOOKS_PATH } from './paths.js';
import webhooksStyles from './styles.css?inline';

interface Page {
  readonly session: SessionUser;
  readonly title: string;
  /** This says why a post that this page answers was refused. */
  readonly refusal?: Notice | undefined;
  readonly status?: FormRefusal['status'];
}

export function renderWebhooks(
  c: Context<AppEnv>,
  context: PageContext,
  { session, title, refusal, status = refusal && 400 }: Page,
  content: Child,
): Promise<Response> {
  const page = { section: WEBHOOKS_PATH, script: snippetsScript, styles: editorStyles + webhooksStyles };
  return renderDashboard(
    c,
    context,
    { ...page, session, title, notice: refusal, status },
    <>
      {content}
      <span id="copied" class="unseen" role="status" />
    </>,
  );
}
