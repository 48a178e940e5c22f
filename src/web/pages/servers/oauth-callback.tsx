// A remote server's authorization server returns the browser here after a sign-in.
import type { Context, MiddlewareHandler } from 'hono';
import { finishSignIn } from '../../../upstreams/http/oauth/callback.js';
import type { OAuthContext } from '../../../upstreams/http/oauth/context.js';
import { authCommand } from '../../../upstreams/http/oauth/registration.js';
import {
  BROWSER_STATE,
  COMMAND_STATE,
  OWNERS_COMMAND,
} from '../../../upstreams/http/oauth/waiting-sign-ins.js';
import type { AppEnv } from '../../context.js';
import { Layout, render } from '../../layout.js';
import { Problem, ProblemPage } from '../../problem.js';

/** The handler throws no Problem, so that the command line's stand-in for the gateway can use it too. */
export function createCallbackHandler(
  context: OAuthContext,
  isOwner: (c: Context<AppEnv>) => Promise<boolean> = async () => false,
): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const query = new URL(c.req.url).searchParams;
    const state = query.get('state') ?? '';
    // The Linked accounts page has the next handler for this path, and finishes the sign-ins that it began.
    if (state.startsWith(BROWSER_STATE)) return next();
    const refuse = (title: string, advice: string, status: 400 | 403 = 400) =>
      render(c, <ProblemPage problem={new Problem(status, title, advice)} />, status);

    // Anyone may have come by the printed link, and their account must not become the owner's.
    const isOwnersLink = state.startsWith(COMMAND_STATE);
    if (isOwnersLink && !(await isOwner(c))) {
      return refuse(
        'Nothing is linked yet',
        'This link is for the gateway’s owner. If you ran "gatehouse servers auth", paste this page’s address into that command. If someone sent you the link, close this tab and give the address to nobody.',
        403,
      );
    }
    const finished = await finishSignIn(context, query, isOwnersLink ? OWNERS_COMMAND : undefined);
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
  };
}
