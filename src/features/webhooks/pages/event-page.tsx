// An event's page shows its request and its answer, and offers to replay it.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { plural } from '../../../platform/text.js';
import { abridge } from '../../../web/components/abridge.js';
import { UserBadge } from '../../../web/components/current-user.js';
import { LiveHeading } from '../../../web/components/live-heading.js';
import { SessionForm } from '../../../web/components/session-form.js';
import { LocalTime } from '../../../web/components/time.js';
import type { EventSummary, Message, WebhookURL } from '../inbox/model.js';
import { PROVIDERS } from '../tools/providers.js';
import { describeLatency, EventBadge, nameURL } from './event-list.js';
import { SkipButton } from './held-keys.js';
import type { ShownEvent } from './inbox-request.js';
import { linkToEvent, linkToURL } from './paths.js';
import { reveal, showBody, showSize } from './show-body.js';
import { PROVIDER_NAMES } from './url-page.js';

interface Props {
  readonly event: ShownEvent;
  readonly url: WebhookURL;
}

/** The version differs whenever the page would, so that its script need not fetch large bodies again. */
export function versionOf({ state, attempts, error }: EventSummary, url: WebhookURL): string {
  return `${state}.${attempts}.${error !== null}.${url.hasForwarder}`;
}

/** This is all that a viewer is shown of an event. */
export function EventHeading({ event, url }: { event: EventSummary; url: WebhookURL }): JSX.Element {
  return (
    <>
      <a class="back" href={linkToURL(url.id)}>
        ← <bdi>{nameURL(url)}</bdi>
      </a>
      <LiveHeading title={abridge(event.eventType ?? '', 64) || 'Event'} source={linkToEvent(event.id)}>
        <UserBadge userID={url.userID} />
      </LiveHeading>
      <div id="summary" data-live={versionOf(event, url)}>
        <Summary event={event} />
      </div>
    </>
  );
}

export function EventPage({ event, url }: Props): JSX.Element {
  const path = linkToEvent(event.id);
  const version = versionOf(event, url);
  return (
    <>
      <EventHeading event={event} url={url} />
      <div class="sides">
        <section class="card" aria-labelledby="request">
          <h2 id="request">Request</h2>
          <pre>{`${event.method} ${reveal(event.path)}`}</pre>
          <MessageParts message={event.request} side="request" path={path} />
        </section>
        <section id="answer-side" data-live={version} class="card" aria-labelledby="answer">
          <h2 id="answer">Answer</h2>
          {event.answer ? (
            <>
              <pre>HTTP {event.responseStatus}</pre>
              <MessageParts message={event.answer} side="answer" path={path} />
              {event.isAnswerMasked && (
                <p class="muted">
                  This body repeats a credential, which is replaced with *** here and in the download.
                </p>
              )}
            </>
          ) : (
            <NoAnswer event={event} url={url} />
          )}
        </section>
      </div>
      <ReplayForm event={event} url={url} />
    </>
  );
}

function Summary({ event }: { event: EventSummary }): JSX.Element {
  const facts = {
    State: <EventBadge event={event} />,
    Reason: event.error && <bdi>{abridge(event.error, 500)}</bdi>,
    Received: <LocalTime at={event.receivedAt} />,
    Delivery:
      event.attempts > 0 &&
      [plural(event.attempts, 'attempt'), describeLatency(event)].filter(Boolean).join(', '),
    'Ordering key': event.orderKey && <bdi>{abridge(event.orderKey, 200)}</bdi>,
    'Replay of': event.replayOf && <a href={linkToEvent(event.replayOf)}>{event.replayOf}</a>,
    ID: <code>{event.id}</code>,
  };
  return (
    <div class="card row summary">
      <dl class="facts">
        {Object.entries(facts)
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </>
          ))}
      </dl>
      {event.state === 'pending' && (
        <div>
          <SkipButton eventID={event.id} subject="this event" />
        </div>
      )}
    </div>
  );
}

function NoAnswer({ event, url }: Props): JSX.Element {
  if (event.state !== 'pending') return <p class="empty">The handler gave no answer.</p>;
  return (
    <p class="empty">
      {url.hasForwarder ? (
        `Waiting for the handler on port ${url.port}…`
      ) : (
        <>
          Nothing delivers this URL’s events yet. <a href={linkToURL(url.id)}>Start a forwarder</a>
        </>
      )}
    </p>
  );
}

function MessageParts({
  message,
  side,
  path,
}: {
  message: Message;
  side: string;
  path: string;
}): JSX.Element {
  const { headers, body } = message;
  const { kind, text, bytes } = showBody(body);
  const form = { json: 'JSON, indented', text: 'text', binary: 'binary, in hex' }[kind];
  return (
    <>
      <h3>Headers</h3>
      <pre>
        {headers.length === 0 && 'None'}
        {headers.map(([name, value]) => (
          <>
            <b>{reveal(name)}:</b> {`${reveal(value)}\n`}
          </>
        ))}
      </pre>
      <h3>Body</h3>
      {body.length === 0 ? (
        <small>Empty</small>
      ) : (
        <>
          <small>
            {showSize(body.length)} of {form}
            {bytes < body.length && `; the first ${showSize(bytes)} are shown`} ·{' '}
            <a href={`${path}/${side}-body`} download={`${path.split('/').at(-1)}-${side}.bin`}>
              Download the {side}’s body
            </a>
          </small>
          <pre class="body" tabindex={0}>
            <code>{text}</code>
          </pre>
        </>
      )}
    </>
  );
}

function ReplayForm({ event, url }: Props): JSX.Element {
  return (
    <section class="card" aria-labelledby="replay">
      <h2 id="replay">Replay</h2>
      <p class="muted">
        A replay delivers a copy of this event, after those that are waiting. Most signatures expire after 5
        minutes
        {url.hasSigningSecret ? (
          ', so have an older event signed again with the saved secret.'
        ) : (
          <>
            . To have it signed again,{' '}
            <a href={`${linkToURL(url.id)}/settings#secret`}>save a signing secret</a>.
          </>
        )}
      </p>
      <SessionForm action={`${linkToEvent(event.id)}/replay`} class="inline">
        {url.hasSigningSecret && (
          <label class="field">
            Signature
            <select name="provider">
              <option value="">The original signature</option>
              {PROVIDERS.filter((provider) => provider !== 'generic').map((provider) => (
                <option value={provider}>Sign again as {PROVIDER_NAMES[provider]}</option>
              ))}
            </select>
          </label>
        )}
        <button type="submit" class="primary">
          Replay
        </button>
      </SessionForm>
    </section>
  );
}
