// The settings page edits a webhook URL and its signing secret, and deletes the URL.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { ConfirmButton } from '../../../web/components/confirm-button.js';
import { UserBadge } from '../../../web/components/current-user.js';
import { SessionForm } from '../../../web/components/session-form.js';
import { StaleNotice, VersionField } from '../../../web/components/stale-form.js';
import type { FormRefusal } from '../../../web/notice.js';
import type { WebhookURL } from '../inbox/model.js';
import { MAX_REPLY_LENGTH } from '../inbox/url-validation.js';
import { nameURL } from './event-list.js';
import { linkToURL } from './paths.js';
import { toSecretState, toSettingsState, writeSettings } from './settings-form.js';

const REPLY_MODES = [
  ['async', 'Async', 'The sender gets a fixed reply once the event is stored.'],
  ['sync', 'Sync', 'The sender waits for your handler’s own answer.'],
] as const;

const REPLY_KINDS = [
  ['receipt', 'Receipt', 'The reply is JSON with the event’s ID.'],
  ['text', 'Your text', 'The reply is the text below, which may be empty.'],
] as const;

const POLICIES = [
  ['any_answer', 'Any answer', 'An event counts as delivered once your handler answers, even with a 500.'],
  ['retry_until_2xx', 'Retry until 2xx', 'A failed event is retried, and later events wait for it.'],
] as const;

interface Props {
  readonly url: WebhookURL;
  readonly refusal: FormRefusal;
  /** A refused form is shown again without the secret that was typed into it. */
  readonly hasLostSecret: boolean;
}

export function SettingsPage({ url, refusal, hasLostSecret }: Props): JSX.Element {
  const values = writeSettings(url);
  for (const [name, typed] of refusal.typed ?? []) if (values.has(name)) values.set(name, typed);
  const path = linkToURL(url.id);
  const field = (name: string) => ({ name, value: values.get(name) ?? '', autocomplete: 'off' });
  return (
    <div class="editor">
      <a class="back" href={path}>
        ← <bdi>{nameURL(url)}</bdi>
      </a>
      <h1>
        Settings
        <UserBadge userID={url.userID} />
      </h1>
      <StaleNotice stale={refusal.stale} />
      <SessionForm action={`${path}/settings`} class="card">
        <VersionField state={toSettingsState(url)} typed={refusal.typed} />
        <label class="field">
          Label
          <input type="text" {...field('label')} maxlength={64} />
        </label>
        <label class="field">
          Allowed paths
          <textarea name="allowedPaths" rows={3} spellcheck={false} aria-describedby="paths-hint">
            {values.get('allowedPaths')}
          </textarea>
        </label>
        <small id="paths-hint">
          Enter one path on each line. /pay allows /pay and /pay/hook, and other paths get 403. Leave this
          empty to allow all.
        </small>
        <Choices legend="Reply mode" name="replyMode" choices={REPLY_MODES} values={values} />
        <label class="field">
          Status of an async reply
          <input type="number" class="short" {...field('replyStatus')} min={200} max={299} required />
        </label>
        <Choices legend="Body of an async reply" name="replyKind" choices={REPLY_KINDS} values={values} />
        <label class="field">
          Reply text
          <textarea
            name="replyBody"
            rows={2}
            maxlength={MAX_REPLY_LENGTH}
            spellcheck={false}
            aria-describedby="reply-hint"
          >
            {values.get('replyBody')}
          </textarea>
        </label>
        <small id="reply-hint">
          It is sent as JSON, XML or plain text, whichever it is. Twilio takes {'<Response/>'}.
        </small>
        <label class="field">
          Seconds that a sync sender waits
          <input
            type="number"
            class="short"
            {...field('syncTimeoutSeconds')}
            min={1}
            max={100}
            step="any"
            required
          />
        </label>
        <Choices legend="Delivery policy" name="policy" choices={POLICIES} values={values} />
        <label class="field">
          Ordering key
          <input type="text" {...field('orderBy')} autocapitalize="none" aria-describedby="order-hint" />
        </label>
        <small id="order-hint">
          Events with the same value here are delivered in order. Name a header (header:X-Order-Id) or a JSON
          path ($.data.object.id), or leave this empty to keep all events in order.
        </small>
        <SecretField url={url} hasLostSecret={hasLostSecret} />
        <div class="actions">
          <button type="submit" class="primary">
            Save
          </button>
        </div>
      </SessionForm>
      {url.hasSigningSecret && (
        <section class="card" aria-labelledby="remove-secret">
          <h2 id="remove-secret">Remove the signing secret</h2>
          <div class="actions">
            <ConfirmButton
              action={`${path}/secret/remove`}
              verb="Remove"
              subject="the saved secret"
              state={toSecretState(url)}
            >
              Test events are then unsigned, unless their sender gives a secret. Changes that you have not
              saved above are lost.
            </ConfirmButton>
          </div>
        </section>
      )}
      <section class="card" aria-labelledby="delete">
        <h2 id="delete">Delete the URL</h2>
        <p>Its events are deleted too, including those that have not been delivered.</p>
        <div class="actions">
          <ConfirmButton action={`${path}/delete`} verb="Delete" subject={nameURL(url)}>
            Senders get 404 from now on, and a new URL for this port will differ. This cannot be undone.
          </ConfirmButton>
        </div>
      </section>
    </div>
  );
}

function SecretField({ url, hasLostSecret }: Omit<Props, 'refusal'>): JSX.Element {
  return (
    <>
      <label id="secret" class="field">
        {url.hasSigningSecret ? 'New signing secret' : 'Signing secret'}
        <input
          type="password"
          name="secret"
          maxlength={256}
          autocomplete="new-password"
          aria-describedby="secret-hint"
        />
      </label>
      {hasLostSecret && <p class="error">The secret that you typed was not saved. Enter it again.</p>}
      <small id="secret-hint">
        {url.hasSigningSecret
          ? 'A secret is saved. Leave this empty to keep it. '
          : 'Enter the secret that your handler checks signatures with. '}
        Gatehouse signs test events and replays with it, stores it encrypted and never shows it again.
      </small>
    </>
  );
}

interface ChoicesProps {
  readonly legend: string;
  readonly name: string;
  readonly choices: readonly (readonly [value: string, label: string, hint: string])[];
  readonly values: URLSearchParams;
}

function Choices({ legend, name, choices, values }: ChoicesProps): JSX.Element {
  return (
    <fieldset class="choices">
      <legend>{legend}</legend>
      <div class="options">
        {choices.map(([value, label, hint]) => (
          <label>
            <input type="radio" name={name} value={value} checked={values.get(name) === value} />
            <span>
              {label}
              <small>{hint}</small>
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}
