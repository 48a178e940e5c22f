// The Connect page says how to add the gateway to a client.
import { describeReach } from '../../access-summary.js';
import snippetsScript from '../../browser/snippets.ts?inline';
import { Snippet } from '../../components/snippet.js';
import { listProfileChoices } from '../../components/tool-picker/profile-choices.js';
import type { PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { ADMINS_AND_MEMBERS, type Router } from '../../router.js';
import { listShownServers } from '../../shown-servers.js';
import editorStyles from '../../styles/editor.css?inline';
import { ConnectGuides } from '../agents/connect-guides.js';

export const CONNECT_PATH = '/dashboard/connect';

export function addConnectRoutes(router: Router, context: PageContext): void {
  const nav = { label: 'Connect', group: 'Clients', position: 55 } as const;
  const page = { section: CONNECT_PATH, title: 'Connect', styles: editorStyles, script: snippetsScript };

  router.get({ path: CONNECT_PATH, access: ADMINS_AND_MEMBERS, nav }, (c, session) => {
    const { publicSite: site } = context.services;
    return renderDashboard(
      c,
      context,
      { ...page, session },
      <>
        <h1>Connect a client</h1>
        <p class="lead">
          Give your client this URL. It then opens a browser, where you choose what it may use.
        </p>
        <div class="card">
          <Snippet subject="the URL" text={site.audience} />
        </div>
        <p class="muted">
          For one server alone, add its name, as in <code>/mcp/files</code>.
        </p>
        {listProfileChoices(listShownServers(context.catalog, session)).map(({ name, reach }) => (
          <>
            <h2>The profile {name}</h2>
            <div class="card">
              <p class="muted">{describeReach(reach)}</p>
              <Snippet subject={`the URL of ${name}`} text={`${site.audience}/${name}`} />
            </div>
          </>
        ))}
        <h2>Steps for your client</h2>
        <ConnectGuides site={site} />
        {site.isLoopback && (
          <>
            <h2 id="public-url">From a phone or a hosted client</h2>
            <p class="lead">
              Only this machine can reach that URL. Give the gateway an https address, with a tunnel, a
              reverse proxy or a certificate of its own, and name it as <code>publicUrl</code> in the config.
              The guide <code>docs/guides/public-url.md</code> has the steps for each.
            </p>
          </>
        )}
        <h2>A script or an agent without a browser</h2>
        <p class="lead">It needs a token instead.</p>
        <a class="button" href="/dashboard/agents/new">
          New agent token
        </a>
      </>,
    );
  });
}
