// These are the buttons on a server's page.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { usesOAuth } from '../../../admin/servers/sign-in.js';
import type { RunningServer } from '../../../gateway/catalog/entries.js';
import type { ServerCatalog } from '../../../gateway/catalog/server-catalog.js';
import { useLevel } from '../../components/current-user.js';
import { SessionForm } from '../../components/session-form.js';
import type { FeatureServer } from '../../page-parts.js';
import { hasUserAccounts } from '../../shown-servers.js';
import { SERVERS_PATH } from './list-page.js';

interface Props {
  readonly serverCatalog: ServerCatalog;
  readonly featureServer: FeatureServer | undefined;
}

export function ServerActions({ serverCatalog, featureServer }: Props): JSX.Element {
  if (useLevel() !== 'admin') {
    return (
      <div class="actions">
        <AccountLink serverCatalog={serverCatalog} />
        <ActivityLink name={serverCatalog.name} />
      </div>
    );
  }
  const { name, server } = serverCatalog;
  if (!('upstream' in server)) {
    return (
      <div class="actions">
        <SwitchButton name={name} verb={server.kind === 'disabled' ? 'Enable' : 'Disable'} />
        <ActivityLink name={name} />
      </div>
    );
  }
  if (featureServer) return <FeatureActions name={name} server={featureServer} />;
  return <RestartActions serverCatalog={serverCatalog} server={server} />;
}

function SwitchButton({ name, verb }: { name: string; verb: 'Enable' | 'Disable' }): JSX.Element {
  return (
    <SessionForm action={`${SERVERS_PATH}/${verb.toLowerCase()}`}>
      <input type="hidden" name="server" value={name} />
      <button type="submit" class={verb === 'Enable' ? 'primary' : 'danger'}>
        {verb}
      </button>
    </SessionForm>
  );
}

function RestartActions({
  serverCatalog,
  server: { config, upstream },
}: {
  serverCatalog: ServerCatalog;
  server: RunningServer;
}): JSX.Element {
  const named = <input type="hidden" name="server" value={config.name} />;
  const hasEntry = config.entryDigest !== undefined;
  const isChild = upstream.recentStderr?.() !== undefined;
  return (
    <>
      <div class="actions">
        <AccountLink serverCatalog={serverCatalog} />
        {usesOAuth(config) && !hasUserAccounts(serverCatalog) && (
          <SessionForm action={`${SERVERS_PATH}/sign-in`}>
            {named}
            <button type="submit" class={upstream.status().needsSignIn ? 'primary' : undefined}>
              Sign in
            </button>
          </SessionForm>
        )}
        <SessionForm action={`${SERVERS_PATH}/restart`}>
          {named}
          <button type="submit" aria-describedby="restart-note">
            Restart
          </button>
        </SessionForm>
        {hasEntry && <SwitchButton name={config.name} verb="Disable" />}
        <ActivityLink name={config.name} />
      </div>
      <p id="restart-note" class="muted">
        A restart {isChild ? 'starts a new process' : 'makes a new connection'}, and cuts off the calls that
        are running. {hasEntry && 'Disabling stops it for every client, and grants keep their rules for it.'}
      </p>
    </>
  );
}

function FeatureActions({
  name,
  server: { button, note },
}: {
  name: string;
  server: FeatureServer;
}): JSX.Element {
  return (
    <>
      <div class="actions">
        <a class="button" href={button.href}>
          {button.label}
        </a>
        <ActivityLink name={name} />
      </div>
      <p class="muted">{note}</p>
    </>
  );
}

function AccountLink({ serverCatalog }: { serverCatalog: ServerCatalog }): JSX.Element | null {
  if (useLevel() === 'viewer' || !hasUserAccounts(serverCatalog)) return null;
  return (
    <a class="button" href="/dashboard/accounts">
      Your linked account
    </a>
  );
}

function ActivityLink({ name }: { name: string }): JSX.Element {
  return (
    <a class="button" href={`/dashboard/activity?${new URLSearchParams({ server: name })}`}>
      See its activity
    </a>
  );
}
