// These routes list and create agent tokens.
import type { Context } from 'hono';
import { listExpiredTokens } from '../../../admin/grant-listings.js';
import { createAgentToken } from '../../../admin/tokens.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { DAY_MS } from '../../../platform/clock.js';
import { OperatorError } from '../../../platform/operator-error.js';
import snippetsScript from '../../browser/snippets.ts?inline';
import toolPickerScript from '../../browser/tool-picker.ts?inline';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { type Notice, setReceipt, toAlert } from '../../notice.js';
import { ADMINS_AND_MEMBERS, EVERYONE, type Router } from '../../router.js';
import { listOfferedServers } from '../../shown-servers.js';
import editorStyles from '../../styles/editor.css?inline';
import { listShownGrants } from '../clients/shown-grants.js';
import { readTerms, toDraft, toPostedDraft, warnOfUnmatchedAskRule } from '../clients/terms.js';
import { type AgentDraft, AgentsPage, LIFETIMES, NewAgentPage, TokenPage } from './pages.js';

const PATH = '/dashboard/agents';
const PAGE = { section: PATH, styles: editorStyles, script: snippetsScript } as const;

/** A token is a grant like any other, so the Clients routes edit and revoke it. */
export function addAgentsRoutes(router: Router, context: PageContext): void {
  const { catalog } = context;
  const { publicSite: site, setup, config, clock } = context.services;

  function showForm(
    c: Context<AppEnv>,
    session: SessionUser,
    draft: AgentDraft,
    notice?: Notice,
  ): Promise<Response> {
    const page = { ...PAGE, session, title: 'New agent token', script: toolPickerScript, notice };
    return renderDashboard(
      c,
      context,
      { ...page, status: notice && 400 },
      <NewAgentPage draft={draft} view={c.req.query()} isCapped={session.user.ceilings.length > 0} />,
    );
  }

  router.get(
    { path: PATH, access: EVERYONE, nav: { label: 'AI agents', group: 'Clients', position: 60 } },
    async (c, session) => {
      const list = await listShownGrants(context, session, { kind: 'agent', before: c.req.query('before') });
      return renderDashboard(
        c,
        context,
        { ...PAGE, session, title: 'AI agents' },
        <AgentsPage
          list={list}
          expired={await listExpiredTokens(context.services, session)}
          now={clock.now()}
        />,
      );
    },
  );

  router.get({ path: `${PATH}/new`, access: ADMINS_AND_MEMBERS }, async (c, session) => {
    return showForm(c, session, {
      ...toDraft(undefined, listOfferedServers(catalog, session.user.ceilings)),
      name: '',
      lifetime: '90',
    });
  });

  // The answer is a page and not a redirect, so that the token is in no URL, cookie or row.
  router.post(
    { path: `${PATH}/new`, access: ADMINS_AND_MEMBERS, isCounted: true },
    async (c, { session, form }) => {
      const servers = listOfferedServers(catalog, session.user.ceilings);
      const name = (form.get('name') ?? '').trim();
      const lifetime = form.get('lifetime') ?? '';

      try {
        const terms = readTerms(form, servers);
        const token = await createAgentToken(
          context.services,
          {
            ...terms,
            userID: session.userID,
            name,
            commandLine: setup.commandLine,
            lifetimeMs: readLifetime(lifetime),
          },
          config.limits.agentTokensPerUser,
        );
        const warning = warnOfUnmatchedAskRule(terms, servers);
        setReceipt(
          c,
          PATH,
          `The token ${name} was created, and is shown only once. If you did not copy it, revoke it and create another.`,
        );
        const notice: Notice = {
          role: warning ? 'alert' : 'status',
          text: `The token was created. Copy it now: it is not shown again.${warning}`,
        };
        return renderDashboard(
          c,
          context,
          { ...PAGE, session, title: 'Your new token', notice },
          <TokenPage site={site} name={name} token={token} />,
        );
      } catch (error) {
        return showForm(
          c,
          session,
          { ...toPostedDraft(form, servers), name, lifetime },
          toAlert('No token was created', error),
        );
      }
    },
  );
}

function readLifetime(choice: string): number | undefined {
  if (!LIFETIMES.includes(choice)) throw new OperatorError('choose when it expires');
  return choice === 'never' ? undefined : Number(choice) * DAY_MS;
}
