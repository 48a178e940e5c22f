// These routes list, edit and revoke grants, and end their allowances.

import type { Context } from 'hono';
import { explainAutomaticAskRules } from '../../../access/grants/ask-rules.js';
import { endAllowance } from '../../../admin/allowances.js';
import { viaDashboard } from '../../../admin/context.js';
import { listUserDevices } from '../../../admin/devices.js';
import { editGrant, revokeGrantByID } from '../../../admin/grants.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { findReach } from '../../access-summary.js';
import { formatTools } from '../../browser/shared.js';
import toolPickerScript from '../../browser/tool-picker.ts?inline';
import { abridge } from '../../components/abridge.js';
import { requireFreshForm } from '../../components/stale-form.js';
import { costOfServers } from '../../components/tool-picker/cost.js';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { type FormRefusal, redirectWithNotice, toFormRefusal } from '../../notice.js';
import { Problem } from '../../problem.js';
import { ADMINS_AND_MEMBERS, EVERYONE, type Router } from '../../router.js';
import { listOfferedServers } from '../../shown-servers.js';
import editorStyles from '../../styles/editor.css?inline';
import { ClientsPage, GrantPage, toGrantState } from './pages.js';
import {
  findShownGrant,
  listShownGrants,
  listShownTryOuts,
  type ShownGrant,
  toTerms,
} from './shown-grants.js';
import { readTerms, toDraft, toPostedDraft, warnOfUnmatchedAskRule } from './terms.js';

const PATH = '/dashboard/clients';
const ALL_CLIENTS = { href: PATH, label: 'All clients' };
const PAGE = { section: PATH, styles: editorStyles } as const;

export function addClientsRoutes(router: Router, context: PageContext): void {
  const { catalog } = context;
  const { clock } = context.services;

  async function requireGrant(session: SessionUser, id: string): Promise<ShownGrant> {
    const grant = await findShownGrant(context, session, id);
    if (!grant) throw grantIsOver();
    return grant;
  }

  async function showGrant(
    c: Context<AppEnv>,
    session: SessionUser,
    grant: ShownGrant,
    refusal: FormRefusal = {},
  ) {
    const { notice, status, typed } = refusal;
    const servers = listOfferedServers(catalog, grant.ceilings, grant.path);
    const draft = typed
      ? { ...toPostedDraft(typed, servers), ...readOwnFields(typed) }
      : {
          ...toDraft(grant.terms, servers),
          label: grant.label ?? '',
          verifyOnDevice: grant.verifyOnDevice === 1,
        };
    const hasDevices = (await listUserDevices(context.services, grant.userId)).length > 0;
    return renderDashboard(
      c,
      context,
      { ...PAGE, session, title: grant.title, script: toolPickerScript, notice, status },
      <GrantPage
        grant={grant}
        draft={draft}
        refusal={refusal}
        view={c.req.query()}
        hasDevices={hasDevices}
        now={clock.now()}
      />,
    );
  }

  router.get(
    { path: PATH, access: EVERYONE, nav: { label: 'Clients', group: 'Clients', position: 50 } },
    async (c, session) => {
      const list = await listShownGrants(context, session, { before: c.req.query('before') });
      return renderDashboard(
        c,
        context,
        { ...PAGE, session, title: 'Clients' },
        <ClientsPage
          list={list}
          tryOuts={list.isNewest ? await listShownTryOuts(context, session) : []}
          now={clock.now()}
        />,
      );
    },
  );

  router.get({ path: `${PATH}/:id`, access: ADMINS_AND_MEMBERS }, async (c, session) => {
    return showGrant(c, session, await requireGrant(session, c.req.param('id')));
  });

  router.post(
    { path: `${PATH}/:id`, access: ADMINS_AND_MEMBERS, isCounted: true },
    async (c, { session, form }) => {
      const grant = await requireGrant(session, c.req.param('id'));
      const servers = listOfferedServers(catalog, grant.ceilings, grant.path);
      const { label, verifyOnDevice } = readOwnFields(form);
      let terms = grant.terms;
      try {
        await editGrant(viaDashboard(context.services, session), grant.id, (row) => {
          const automaticAsks = explainAutomaticAskRules(JSON.parse(row.askRules));
          const current = { ...row, terms: toTerms(row), automaticAsks };
          terms = readTerms(form, servers, current.terms);
          requireFreshForm(form, toGrantState(current), toGrantState({ terms, label, verifyOnDevice }));
          return { ...terms, label: label || null, verifyOnDevice };
        });
      } catch (error) {
        const refusal = toFormRefusal('Nothing was saved', error, form);
        return showGrant(c, session, await requireGrant(session, grant.id), refusal);
      }

      const { tools } = costOfServers(findReach(terms.rules, servers));
      const warning = warnOfUnmatchedAskRule(terms, servers);
      return redirectWithNotice(c, context, `${PATH}/${grant.id}`, {
        role: warning ? 'alert' : 'status',
        text: `Saved. It may now use ${formatTools(tools)}${terms.search ? ', in search mode' : ''}.${warning || ' Some clients show that only after you refresh their tool list.'}`,
      });
    },
  );

  router.post(
    { path: '/dashboard/allowances/:id/end', access: ADMINS_AND_MEMBERS },
    async (c, { session }) => {
      if (!(await endAllowance(viaDashboard(context.services, session), c.req.param('id'))))
        throw new Problem(
          404,
          'There is no such allowance',
          'It has ended already, or is not yours.',
          ALL_CLIENTS,
        );
      const text = 'The allowance has ended. Its calls need approval again.';
      return redirectWithNotice(c, context, PATH, { role: 'status', text });
    },
  );

  for (const list of [PATH, '/dashboard/agents']) {
    router.post({ path: `${list}/:id/revoke`, access: ADMINS_AND_MEMBERS }, async (c, { session }) => {
      const grant = await requireGrant(session, c.req.param('id'));
      await revokeGrantByID(viaDashboard(context.services, session), grant.id);
      return redirectWithNotice(c, context, list, { role: 'status', text: `“${grant.title}” was revoked.` });
    });
  }
}

/** Reads the fields that a new token's form does not have. */
function readOwnFields(form: URLSearchParams) {
  return { label: abridge(form.get('label') ?? '', 64).trim(), verifyOnDevice: form.has('verifyOnDevice') };
}

function grantIsOver(): Problem {
  return new Problem(
    404,
    'This client has no access',
    'Its grant was revoked or has expired, or there never was one. Nothing was changed.',
    ALL_CLIENTS,
  );
}
