// A webhook URL's page shows the URL, its forwarder and its events, with a form that sends a test.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Site } from '../../../http/site.js';
import { OWNER_ID } from '../../../store/tables.js';
import { NotForViewers, UserBadge } from '../../../web/components/current-user.js';
import { LiveHeading } from '../../../web/components/live-heading.js';
import { SessionForm } from '../../../web/components/session-form.js';
import { Snippet } from '../../../web/components/snippet.js';
import { LocalTime } from '../../../web/components/time.js';
import type { Attachment, Hold } from '../forwarding/forwarding.js';
import type { EventPage, WebhookURL } from '../inbox/model.js';
import { PROVIDERS } from '../tools/providers.js';
import { EventList, type EventView, linkToView, nameURL } from './event-list.js';
import { HeldKeys } from './held-keys.js';
import { ForwarderBadge } from './overview-page.js';
import { linkToURL, WEBHOOKS_PATH } from './paths.js';

export const PROVIDER_NAMES: Readonly<Record<(typeof PROVIDERS)[number], string>> = {
  stripe: 'Stripe',
  github: 'GitHub',
  openai: 'OpenAI (Standard Webhooks)',
  elevenlabs: 'ElevenLabs',
  vapi: 'Vapi',
  generic: 'Generic, never signed',
};

interface Props {
  readonly site: Site;
  readonly url: WebhookURL;
  readonly attachment: Attachment | undefined;
  /** Whether the ceilings of the URL's user let a token of theirs forward. */
  readonly mayForward: boolean;
  /** Their user has not yet had a token of this name. */
  readonly tokenName: string;
  readonly holds: readonly Hold[];
  readonly view: EventView;
  readonly page: EventPage;
  /** If the test was refused, this is what was posted. */
  readonly typed: URLSearchParams | undefined;
}

export function URLPage(props: Props): JSX.Element {
  const { site, url, holds, view, page, typed } = props;
  return (
    <>
      <a class="back" href={WEBHOOKS_PATH}>
        ← Webhooks
      </a>
      <LiveHeading title={nameURL(url)} source={linkToView(view)}>
        <UserBadge userID={url.userID} />
      </LiveHeading>
      <p class="lead">
        Port {url.port} · {url.replyMode} ·{' '}
        {url.policy === 'any_answer'
          ? 'retries for 5 minutes while the handler is unavailable'
          : 'retries until the handler answers 2xx'}
        <NotForViewers>
          {' · '}
          <a href={`${linkToURL(url.id)}/settings`}>URL settings</a>
        </NotForViewers>
      </p>
      <NotForViewers>
        <section class="card" aria-labelledby="url-title">
          <h2 id="url-title">URL</h2>
          <Snippet subject="the URL" text={url.url} />
          <small>
            Anyone who knows this URL can send events. A path that you add to it is passed on to your handler.
            {site.isLoopback && ' No provider can reach it until the gateway has a public https URL.'}
          </small>
        </section>
      </NotForViewers>
      <Forwarder {...props} />
      <NotForViewers>
        <TestForm url={url} typed={typed} />
      </NotForViewers>
      <HeldKeys holds={holds} urls={[url]} />
      <EventList view={view} page={page} />
    </>
  );
}

function Forwarder({ site, url, attachment, mayForward, tokenName }: Props): JSX.Element {
  // A shell would take the brackets of an IPv6 address for a pattern.
  const origin = site.origin.includes('[') ? `"${site.origin}"` : site.origin;
  return (
    <section class="card" aria-label="Forwarder">
      <div id="forwarder" data-live="">
        <div class="row">
          <h2>Forwarder</h2>
          <ForwarderBadge url={url} />
        </div>
        {attachment ? (
          <p>
            {attachment.kind === 'gateway' ? 'The gateway itself' : <code>gatehouse forward</code>} has been
            forwarding to port {attachment.port} since <LocalTime at={attachment.since} shows="minute" />.
          </p>
        ) : (
          <p>Events are stored, and wait until you start a forwarder to deliver them.</p>
        )}
      </div>
      {!mayForward && !attachment && (
        <p class="notice">
          Before {url.userID} can run a forwarder, an admin has to add <code>webhooks:forward</code> to their
          ceiling on the Users page.
        </p>
      )}
      <NotForViewers>
        <details open={!attachment && mayForward}>
          <summary>How to start a forwarder</summary>
          <p class="muted">
            Create a token on the gateway’s machine, or under <a href="/dashboard/agents">AI agents</a>:
          </p>
          <Snippet subject="the token command" text={writeTokenCommand(tokenName, url.userID)} />
          <p class="muted">
            Then run this on your handler’s machine, with that token in place of <code>TOKEN</code>:
          </p>
          <Snippet
            subject="the forward command"
            text={`GATEHOUSE_TOKEN=TOKEN gatehouse forward --url ${origin} --port ${url.port}`}
          />
        </details>
      </NotForViewers>
    </section>
  );
}

/** A forwarder gets only the events of its token's user. */
function writeTokenCommand(name: string, userID: string): string {
  const subject = userID === OWNER_ID ? name : `${name} --user ${userID}`;
  return `gatehouse tokens create ${subject} --allow webhooks:forward`;
}

function TestForm({ url, typed }: Pick<Props, 'url' | 'typed'>): JSX.Element {
  return (
    <section class="card" aria-labelledby="test-title">
      <h2 id="test-title">Send a test</h2>
      <SessionForm action={`${linkToURL(url.id)}/test`}>
        <div class="fields">
          <label class="field">
            Provider
            <select name="provider">
              {PROVIDERS.map((provider) => (
                <option value={provider} selected={provider === typed?.get('provider')}>
                  {PROVIDER_NAMES[provider]}
                </option>
              ))}
            </select>
          </label>
          <label class="field">
            Event type
            <input
              type="text"
              name="type"
              value={typed?.get('type') ?? ''}
              placeholder="The provider’s usual one"
              maxlength={80}
              autocapitalize="none"
            />
          </label>
          <label class="field">
            Path
            <input
              type="text"
              name="path"
              value={typed?.get('path') ?? url.allowedPaths[0] ?? '/'}
              maxlength={256}
              autocapitalize="none"
            />
          </label>
        </div>
        <details open={Boolean(typed?.get('body'))}>
          <summary>Use a body of your own</summary>
          <label class="field">
            Body
            <textarea name="body" rows={5} spellcheck={false}>
              {typed?.get('body')}
            </textarea>
          </label>
        </details>
        <div class="actions paging">
          <button type="submit" class="primary">
            Send
          </button>
        </div>
        <p class="muted hint">
          {url.hasSigningSecret ? (
            'It is signed with the saved secret.'
          ) : (
            <>
              It is unsigned until you{' '}
              <a href={`${linkToURL(url.id)}/settings#secret`}>save a signing secret</a>.
            </>
          )}
        </p>
      </SessionForm>
    </section>
  );
}
