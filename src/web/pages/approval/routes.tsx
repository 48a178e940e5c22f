// These routes show a held call and record the decision on it.

import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { Context } from 'hono';
import { html } from 'hono/html';
import { listAllowances } from '../../../admin/allowances.js';
import { viaDashboard } from '../../../admin/context.js';
import { decideCall, findGrantOfCall, findVisibleHeldCall } from '../../../admin/held-calls.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { showInPieces } from '../../../mcp/show-json.js';
import script from '../../browser/approval.ts?inline';
import type { AppEnv, PageContext } from '../../context.js';
import { redirect, render } from '../../layout.js';
import { toAlert } from '../../notice.js';
import { Problem } from '../../problem.js';
import { ADMINS_AND_MEMBERS, type Router } from '../../router.js';
import { readTermChanges } from './allowance-form.js';
import { ApprovalPage } from './page.js';
import styles from './styles.css?inline';

/** `allow` and `always` approve the call, with an hourly or a standing allowance. */
const DECISIONS = ['approve', 'allow', 'always', 'deny'] as const;

/** The page's link is no secret, since the client has it. Only the call's signed-in user, or an admin, decides. */
export function addApprovalRoutes(router: Router, context: PageContext): void {
  const { clock, site, keyring } = context.services;

  async function requireApproval(id: string, session: SessionUser) {
    const call = await findVisibleHeldCall(context.services, session, id);
    if (call) return call;
    throw new Problem(
      404,
      'There is no such call',
      'The link is incomplete, or the call is long over or is not yours. If it is still wanted, have the app make it again.',
      { href: '/dashboard/waiting', label: 'See what is waiting' },
    );
  }

  async function show(
    c: Context<AppEnv>,
    id: string,
    session: SessionUser,
    error?: string,
    typed?: URLSearchParams,
  ): Promise<Response> {
    const call = await requireApproval(id, session);
    const grant = await findGrantOfCall(context.services, call);
    const allowances = (await listAllowances(context.services, [call.grantID])).filter(
      ({ server, kind, tool }) => server === call.server && kind === call.kind && tool === call.tool,
    );
    const page = (
      <ApprovalPage
        call={call}
        grant={grant}
        site={site}
        now={clock.now()}
        allowances={allowances}
        error={error}
        typed={typed}
      />
    );
    const response = await render(c, page, typed ? 400 : error ? 409 : 200, { script, styles });
    const pieces = showInPieces(call.arguments ?? '');
    pieces.next();
    const second = pieces.next().value;
    if (second === undefined) return response;
    const body = Readable.from(insertArguments(await response.text(), second, pieces), { objectMode: false });
    return new Response(Readable.toWeb(body, { strategy: { highWaterMark: 1 } }) as ReadableStream, response);
  }

  router.get({ path: '/asks/:id', access: ADMINS_AND_MEMBERS }, async (c, session) =>
    show(c, c.req.param('id'), session),
  );

  router.post(
    { path: '/asks/:id', access: ADMINS_AND_MEMBERS, isCounted: true },
    async (c, { session, form }) => {
      const { id, arguments: shown, proposal } = await requireApproval(c.req.param('id'), session);
      const decision = DECISIONS.find((known) => known === form.get('decision'));
      if (!decision || (decision !== 'deny' && shown === undefined))
        return show(c, id, session, 'Nothing was decided. Use one of the buttons below.');
      const allowance =
        decision === 'allow' || decision === 'always'
          ? { isStanding: decision === 'always', changes: readTermChanges(form, proposal), keyring }
          : undefined;
      const verdict = decision === 'deny' ? 'deny' : 'approve';
      try {
        const { wasDecided } = await decideCall(
          viaDashboard(context.services, session),
          id,
          verdict,
          allowance,
        );
        if (wasDecided) return redirect(c, `/asks/${id}`);
      } catch (error) {
        return show(c, id, session, toAlert('Nothing was decided', error).text, form);
      }
      return show(c, id, session, 'Your answer changed nothing, because this call no longer waits for one.');
    },
  );
}

/** Adds the rest of long arguments to their page, piece by piece, since all at once could fill the heap. */
async function* insertArguments(
  page: string,
  second: string,
  rest: Iterable<string>,
): AsyncGenerator<string> {
  const end = page.indexOf('</pre>', page.indexOf('<pre id="arguments">'));
  yield page.slice(0, end) + html`${second}`;
  for (const piece of rest) yield await setImmediate(String(html`${piece}`));
  yield page.slice(end);
}
