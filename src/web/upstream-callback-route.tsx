import type { Hono } from 'hono';
import type { OAuthContext } from '../upstreams/http/oauth/context.js';
import { finishSignIn } from '../upstreams/http/oauth/finish-sign-in.js';
import { authCommand } from '../upstreams/http/oauth/registration.js';
import { BROWSER_STATE, CALLBACK_PATH } from '../upstreams/http/oauth/waiting-sign-ins.js';
import { Layout, render } from './layout.js';
import type { AppEnv } from './page-context.js';
import { Problem } from './problem.js';
import { ProblemPage } from './problem-page.js';

/** Where a remote server's authorization server returns the browser. It throws no Problem, so any app can have it. */
export function addUpstreamCallbackRoute(app: Hono<AppEnv>, context: OAuthContext): void {
  app.get(CALLBACK_PATH, async (c, next) => {
    // The dashboard finishes what it began.
    if (c.req.query('state')?.startsWith(BROWSER_STATE)) return next();
    const refuse = (title: string, advice: string) =>
      render(c, <ProblemPage problem={new Problem(400, title, advice)} />, 400);

    const finished = await finishSignIn(context, new URL(c.req.url).searchParams);
    if (!finished) {
      return refuse(
        'This sign-in is over',
        'It was already answered, it timed out, or a newer one replaced it. "gatehouse servers auth" starts another.',
      );
    }
    const { server, outcome } = finished;
    if (outcome.kind === 'failed') {
      return refuse(
        `Not signed in to ${server}`,
        `The sign-in failed: ${outcome.cause}. Run ${authCommand(server)} to try again.`,
      );
    }
    return render(
      c,
      <Layout title={`Signed in to ${server}`}>
        <h1>Signed in to {server}</h1>
        <p>Gatehouse can now use this server. You can close this tab.</p>
      </Layout>,
    );
  });
}
