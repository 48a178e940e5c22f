// This component lists webhook events, with filters and paging.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { abridge } from '../../../web/components/abridge.js';
import { NotForViewers } from '../../../web/components/current-user.js';
import { LocalTime } from '../../../web/components/time.js';
import type { EventPage, EventState, EventSummary, WebhookURL } from '../inbox/model.js';
import { linkToEvent } from './paths.js';
import { showSize } from './show-body.js';

const STATES: Readonly<Record<EventState, string>> = {
  pending: 'Pending',
  answered: 'Answered',
  failed: 'Failed or not 2xx',
  skipped: 'Skipped',
};

/** A page's query says which events it lists. */
export interface EventView {
  readonly path: string;
  readonly state: EventState | undefined;
  readonly find: string | undefined;
  readonly cursor: string | undefined;
  readonly user?: string | undefined;
}

export function readEventView(path: string, { state, find, cursor }: Record<string, string>): EventView {
  const known = (Object.keys(STATES) as EventState[]).find((name) => name === state);
  return { path, state: known, find: find?.slice(0, 200) || undefined, cursor: cursor || undefined };
}

export function linkToView({ path, ...query }: EventView): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return given.length === 0 ? path : `${path}?${new URLSearchParams(Object.fromEntries(given))}`;
}

export function nameURL({ label, port }: WebhookURL): string {
  return abridge(label ?? '', 64) || `Port ${port}`;
}

interface Props {
  readonly view: EventView;
  readonly page: EventPage;
  /** The URLs are given where the list mixes the events of several. */
  readonly urls?: readonly WebhookURL[];
  /** The list offers to show the events of each of these users. */
  readonly users?: readonly string[];
}

export function EventList({ view, page: { events, next }, urls, users = [] }: Props): JSX.Element {
  const names = new Map(urls?.map((url) => [url.id, nameURL(url)]));
  const isNarrowed = Boolean(view.state ?? view.find ?? view.cursor);
  return (
    <section class="card" aria-labelledby="events-title">
      <h2 id="events-title">Events</h2>
      {users.length > 1 && <UserChoice view={view} users={users} />}
      <Filters view={view} />
      <div id="events" data-live="">
        {events.length === 0 ? (
          <p class="empty">
            {isNarrowed ? 'No event matches.' : 'No events yet. They appear here as they arrive.'}
          </p>
        ) : (
          <ol class="rows">
            {events.map((event) => (
              <EventRow event={event} urlName={names.get(event.channelID)} />
            ))}
          </ol>
        )}
        {(view.cursor ?? next) && (
          <nav class="actions paging" aria-label="Pages of events">
            {view.cursor && (
              <a class="button" href={linkToView({ ...view, cursor: undefined })}>
                Newest
              </a>
            )}
            {next && (
              <a class="button" href={linkToView({ ...view, cursor: next })}>
                Older
              </a>
            )}
          </nav>
        )}
      </div>
    </section>
  );
}

export function EventBadge({ event }: { event: EventSummary }): JSX.Element {
  const { state, responseStatus: status, heldSince } = event;
  if (state === 'pending') return <span class="badge">{heldSince === null ? 'Pending' : 'Retrying'}</span>;
  if (state === 'skipped') return <span class="badge plain">Skipped</span>;
  if (state === 'failed') return <span class="badge bad">Failed</span>;
  const isGood = status !== null && status >= 200 && status < 300;
  return <span class={`badge ${isGood ? 'good' : 'bad'}`}>Answered {status}</span>;
}

/** An attempt that broke off or timed out took time too, but was not answered. */
export function describeLatency({ latencyMs, responseStatus }: EventSummary): string | undefined {
  if (latencyMs === null) return undefined;
  return `${responseStatus ? 'answered in' : 'no answer after'} ${Math.round(latencyMs)} ms`;
}

function EventRow({ event, urlName }: { event: EventSummary; urlName: string | undefined }): JSX.Element {
  const facts = [
    urlName,
    event.eventType && abridge(event.eventType, 64),
    event.kind === 'replay' && 'replay',
    showSize(event.bodyBytes),
    describeLatency(event),
  ].filter(Boolean);
  return (
    <li id={`event-${event.id}`} class="row item">
      <div>
        <a class="whole" href={linkToEvent(event.id)}>
          <code>
            {event.method} {abridge(event.path, 80)}
          </code>
        </a>
        <small>
          <LocalTime at={event.receivedAt} />
          {facts.map((fact) => (
            <>
              {' · '}
              <bdi>{fact}</bdi>
            </>
          ))}
        </small>
      </div>
      <EventBadge event={event} />
    </li>
  );
}

function UserChoice({ view, users }: { view: EventView; users: readonly string[] }): JSX.Element {
  return (
    <form method="get" action={view.path} class="inline">
      <label class="field">
        Whose events
        <select name="user">
          {users.map((user) => (
            <option value={user} selected={user === view.user}>
              {user}
            </option>
          ))}
        </select>
      </label>
      <button type="submit">Show</button>
    </form>
  );
}

function Filters({ view }: { view: EventView }): JSX.Element {
  return (
    <details open={Boolean(view.state ?? view.find)}>
      <summary>Filter</summary>
      <form method="get" action={view.path} class="inline">
        {view.user && <input type="hidden" name="user" value={view.user} />}
        <NotForViewers>
          <label class="field">
            Path contains
            <input type="search" name="find" value={view.find} maxlength={200} autocapitalize="none" />
          </label>
        </NotForViewers>
        <label class="field">
          State
          <select name="state">
            <option value="">Any</option>
            {Object.entries(STATES).map(([state, label]) => (
              <option value={state} selected={state === view.state}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <button type="submit">Apply</button>
      </form>
    </details>
  );
}
