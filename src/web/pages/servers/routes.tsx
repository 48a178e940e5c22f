// These routes show servers and tools, restart, disable and enable a server, sign in to one, and try out a tool.
import type { Context } from 'hono';
import type { Child } from 'hono/jsx';
import { maySeePins } from '../../../access/users/levels.js';
import { viaDashboard } from '../../../admin/context.js';
import { listServerPinChanges } from '../../../admin/pins.js';
import { setServerEnabled } from '../../../admin/servers/enabling.js';
import { listHosts } from '../../../admin/servers/hosts.js';
import { restartServer } from '../../../admin/servers/restart.js';
import { startServerSignIn, usesOAuth } from '../../../admin/servers/sign-in.js';
import { hasSecrets } from '../../../audit/masking.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import type { CatalogEntry, RunningServer } from '../../../gateway/catalog/entries.js';
import type { ServerCatalog } from '../../../gateway/catalog/server-catalog.js';
import { Cancellation } from '../../../mcp/cancellation.js';
import { OperatorError } from '../../../platform/operator-error.js';
import serversScript from '../../browser/servers.ts?inline';
import { abridge } from '../../components/abridge.js';
import { toPage } from '../../components/paging.js';
import type { AppEnv, PageContext } from '../../context.js';
import { type DashboardPage, renderDashboard } from '../../dashboard-layout.js';
import { redirect } from '../../layout.js';
import { type Notice, redirectWithNotice, toAlert } from '../../notice.js';
import type { FeatureServer } from '../../page-parts.js';
import { Problem } from '../../problem.js';
import { ADMINS, ADMINS_AND_MEMBERS, EVERYONE, type Router } from '../../router.js';
import { hasUserAccounts, listShownServers, type ShownServer, showServer } from '../../shown-servers.js';
import changeStyles from '../waiting/changes.css?inline';
import { linkToServer, SERVERS_PATH, ServerList } from './list-page.js';
import { ServerDetail } from './server-page.js';
import serversStyles from './styles.css?inline';
import { ArgumentMistake, readArguments, readTyped } from './tool-arguments.js';
import { Result, ToolPage } from './tool-page.js';
import { tryOut } from './try-out.js';
import { MistakeNotice } from './try-out-form.js';

const SERVERS_PER_PAGE = 120;

const RESTART_OUTCOMES = {
  restarted: 'was restarted.',
  offline: 'has not come back. The reason is below, and Gatehouse keeps trying.',
  starting: 'is still starting.',
};

/** A request only ever names a server. Its command and its address come from the config. */
export function addServersRoutes(router: Router, context: PageContext): void {
  const { services, catalog } = context;
  const show = (c: Context<AppEnv>, page: Omit<DashboardPage, 'section'>, content: Child) =>
    renderDashboard(
      c,
      context,
      { ...page, section: SERVERS_PATH, script: serversScript, styles: serversStyles + changeStyles },
      content,
    );
  const describeServer = (server: ServerCatalog): FeatureServer | undefined =>
    context.features.flatMap((feature) => feature.describeServer?.(server) ?? [])[0];

  function requireServer(session: SessionUser, name: string | null): ShownServer {
    const serverCatalog = catalog.findServer(name ?? '');
    const server = serverCatalog && showServer(serverCatalog, session);
    if (server) return server;
    throw new Problem(
      404,
      'There is no such server',
      'It may have been removed from the config, or its tunnel revoked.',
      {
        href: SERVERS_PATH,
        label: 'See the servers',
      },
    );
  }

  router.get(
    { path: SERVERS_PATH, access: EVERYONE, nav: { label: 'Servers', group: 'Servers', position: 20 } },
    async (c, session) => {
      const { server: name, tool: toolName, page, find } = c.req.query();
      if (name === undefined)
        return show(
          c,
          { session, title: 'Servers' },
          <ServerList
            describeServer={describeServer}
            page={toPage(listShownServers(catalog, session), page, SERVERS_PER_PAGE)}
          />,
        );
      const server = requireServer(session, name);
      const { running } = server.serverCatalog;
      if (toolName === undefined)
        return show(
          c,
          { session, title: server.name },
          <ServerDetail
            server={server}
            featureServer={describeServer(server.serverCatalog)}
            query={{ page, find }}
            hosts={await listHosts(services, running ? [running.config] : [])}
            changes={
              maySeePins(session)
                ? await listServerPinChanges(services, services.setup.commandLine, server.name)
                : []
            }
          />,
        );
      const tool = requireTool(server, toolName);
      return show(c, { session, title: abridge(tool.ownName, 64) }, <ToolPage tool={tool} />);
    },
  );

  router.post({ path: `${SERVERS_PATH}/restart`, access: ADMINS }, async (c, { session, form }) => {
    const { serverCatalog } = requireServer(session, form.get('server'));
    const { upstream } = requireRunning(serverCatalog);
    const featureServer = describeServer(serverCatalog);
    if (featureServer) throw featureServer.refuseRestart();
    const outcome = await restartServer(viaDashboard(services, session), serverCatalog.name, upstream);
    const notice: Notice = {
      role: outcome === 'offline' ? 'alert' : 'status',
      text: `${serverCatalog.name} ${RESTART_OUTCOMES[outcome]}`,
    };
    return redirectWithNotice(c, context, linkToServer(serverCatalog.name), notice);
  });

  // The answer is the list, which is live, because the gateway applies a save a moment later.
  for (const [verb, outcome] of [
    ['enable', 'starts in a few seconds'],
    ['disable', 'stops in a moment'],
  ] as const) {
    router.post({ path: `${SERVERS_PATH}/${verb}`, access: ADMINS }, async (c, { session, form }) => {
      const { name } = requireServer(session, form.get('server'));
      try {
        if (services.setup.commandLine)
          throw new OperatorError('it was given on the command line, and has no entry');
        await setServerEnabled(
          { ...viaDashboard(services, session), config: services.config },
          name,
          verb === 'enable',
        );
      } catch (error) {
        const { text } = toAlert(`${name} was not ${verb}d`, error);
        throw new Problem(409, 'The config was not changed', text, {
          href: linkToServer(name),
          label: 'Back to the server',
        });
      }
      const text = `${name} is now ${verb}d in the config, and ${outcome}.`;
      return redirectWithNotice(c, context, SERVERS_PATH, { role: 'status', text });
    });
  }

  router.post({ path: `${SERVERS_PATH}/sign-in`, access: ADMINS }, async (c, { session, form }) => {
    const server = requireServer(session, form.get('server'));
    const { serverCatalog } = server;
    if (hasUserAccounts(serverCatalog)) return redirect(c, '/dashboard/accounts');
    const { config } = requireRunning(serverCatalog);
    const started = usesOAuth(config)
      ? await startServerSignIn(services, config)
      : { fault: 'it does not use OAuth.' };
    if ('link' in started) return redirect(c, started.link);
    const notice = {
      role: 'alert',
      text: `Cannot sign in to ${serverCatalog.name}: ${abridge(started.fault, 1000)}`,
    } as const;
    return show(
      c,
      { session, title: serverCatalog.name, notice, status: 409 },
      <ServerDetail server={server} featureServer={describeServer(server.serverCatalog)} query={{}} />,
    );
  });

  router.post({ path: `${SERVERS_PATH}/try`, access: ADMINS_AND_MEMBERS }, async (c, { session, form }) => {
    const tool = requireTool(requireServer(session, form.get('server')), form.get('tool'));
    const isSecret = hasSecrets(tool.schemas);
    const answer = (status: 200 | 400, outcome: Child) =>
      show(
        c,
        { session, title: abridge(tool.ownName, 64), status },
        <ToolPage tool={tool} typed={isSecret ? undefined : form}>
          {outcome}
        </ToolPage>,
      );
    const cancellation = new Cancellation();
    const cancel = (): void => cancellation.cancel('the page was left');
    c.env.outgoing.once('close', cancel);
    try {
      const args = readArguments(form, tool, services.config.limits.jsonDepth);
      return answer(200, <Result result={await tryOut(context, session, tool, args, cancellation)} />);
    } catch (error) {
      if (!(error instanceof ArgumentMistake)) throw error;
      return answer(
        400,
        <MistakeNotice mistake={error} text={readTyped(form, error.key)} isSecret={isSecret} />,
      );
    } finally {
      c.env.outgoing.off('close', cancel);
    }
  });
}

function requireRunning({ name, running }: ServerCatalog): RunningServer {
  if (running) return running;
  throw new Problem(
    409,
    'That server is not running',
    'Enable or mend its entry in the config; a save starts it.',
    {
      href: linkToServer(name),
      label: 'See why',
    },
  );
}

function requireTool({ name, tools }: ShownServer, ownName: string | null): CatalogEntry {
  const tool = tools.find((candidate) => candidate.ownName === ownName);
  if (tool) return tool;
  throw new Problem(
    404,
    'There is no such tool',
    'Its server no longer lists it, or a change to it waits to be accepted.',
    {
      href: linkToServer(name),
      label: 'See the server’s tools',
    },
  );
}
