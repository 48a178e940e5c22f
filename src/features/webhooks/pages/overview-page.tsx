// The Webhooks page lists the URLs and their events.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { UserBadge, useLevel } from '../../../web/components/current-user.js';
import { LiveHeading } from '../../../web/components/live-heading.js';
import { SessionForm } from '../../../web/components/session-form.js';
import { Snippet } from '../../../web/components/snippet.js';
import { RelativeTime } from '../../../web/components/time.js';
import type { Hold } from '../forwarding/forwarding.js';
import type { EventPage, WebhookURL } from '../inbox/model.js';
import { EventList, type EventView, linkToView, nameURL } from './event-list.js';
import { HeldKeys } from './held-keys.js';
import { linkToURL, URLS_PATH, WEBHOOKS_PATH } from './paths.js';

const LEAD =
  'Gatehouse receives webhooks at a public URL, stores them, and delivers them to a port on your own machine.';

interface Props {
  /** The URLs belong to these users. The page shows one user's events at a time, and starts with the first user. */
  readonly users: readonly string[];
  readonly urls: readonly WebhookURL[];
  readonly holds: readonly Hold[];
  readonly view: EventView;
  readonly page: EventPage;
  readonly now: number;
  /** If the form was refused, this is what was posted. */
  readonly typed: URLSearchParams | undefined;
}

export function OverviewPage({ users, urls, holds, view, page, now, typed }: Props): JSX.Element {
  const advice =
    useLevel() === 'viewer' ? '' : ' To create one, enter the port that your handler listens on.';
  return (
    <>
      <LiveHeading title="Webhooks" source={linkToView(view)} />
      <p class="lead">{LEAD}</p>
      <section class="card" aria-labelledby="urls-title">
        <h2 id="urls-title">URLs</h2>
        <NewURLForm typed={typed} />
        <div id="urls" data-live="">
          {urls.length === 0 ? (
            <p class="empty">No URLs yet.{advice}</p>
          ) : (
            <ul class="rows">
              {urls.map((url) => (
                <URLRow url={url} now={now} />
              ))}
            </ul>
          )}
        </div>
      </section>
      <HeldKeys holds={holds} urls={urls} />
      <EventList view={view} page={page} urls={urls} users={users} />
    </>
  );
}

export function WebhooksOffPage(): JSX.Element {
  return (
    <>
      <h1>Webhooks</h1>
      <p class="lead">{LEAD}</p>
      <div class="card">
        <h2>Webhooks are off</h2>
        <p>
          To switch them on, {useLevel() === 'admin' ? 'add' : 'have an admin add'} this key beside{' '}
          <code>mcpServers</code> in the gateway’s config, which is <code>gatehouse.json</code> by default.
          Then <a href={WEBHOOKS_PATH}>reload this page</a>.
        </p>
        <Snippet subject="the key" text={'"webhooks": {}'} />
      </div>
    </>
  );
}

export function ForwarderBadge({ url }: { url: WebhookURL }): JSX.Element {
  return url.hasForwarder ? (
    <span class="badge good">Forwarding</span>
  ) : (
    <span class="badge">No forwarder</span>
  );
}

function URLRow({ url, now }: { url: WebhookURL; now: number }): JSX.Element {
  return (
    <li class="row item">
      <div>
        <a class="whole" href={linkToURL(url.id)}>
          <bdi>{nameURL(url)}</bdi>
        </a>
        <UserBadge userID={url.userID} />
        <small>
          {url.label && `port ${url.port} · `}
          {url.replyMode} ·{' '}
          {url.lastEventAt === null ? (
            'no events yet'
          ) : (
            <>
              last event <RelativeTime at={Math.min(url.lastEventAt, now)} now={now} />
            </>
          )}
        </small>
      </div>
      <ForwarderBadge url={url} />
    </li>
  );
}

function NewURLForm({ typed }: Pick<Props, 'typed'>): JSX.Element {
  return (
    <SessionForm action={URLS_PATH} class="inline">
      <label class="field short">
        Local port
        <input type="number" name="port" value={typed?.get('port') ?? ''} min={1} max={65535} required />
      </label>
      <label class="field">
        Label (optional)
        <input type="text" name="label" value={typed?.get('label') ?? ''} maxlength={64} autocomplete="off" />
      </label>
      <button type="submit" class="primary">
        Create a URL
      </button>
    </SessionForm>
  );
}
