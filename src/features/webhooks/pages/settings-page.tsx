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
  ['receipt', 'Receipt', 'It is JSON with the event’s id.'],
  ['text', 'Your text', 'It is the text below, which may be empty.'],
] as const;

const POLICIES = [
  ['any_answer', 'Any answer', 'Any HTTP answer completes an event, a 500 too.'],
  ['retry_until_2xx', 'Retry until 2xx', 'A failure holds the later events of its key.'],
] as const;

export function SettingsPage({ url, refusal }: { url: WebhookURL; refusal: FormRefusal }): JSX.Element {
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
          One a line. /pay covers /pay and /pay/hook, and any other path gets 403. Empty allows all.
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
          A header, as header:X-Order-Id, or a JSON path, as $.data.object.id. Empty makes the URL one queue.
        </small>
        <div class="actions">
          <button type="submit" class="primary">
            Save
          </button>
        </div>
      </SessionForm>
      <SecretCard url={url} />
      <section class="card" aria-labelledby="delete">
        <h2 id="delete">Delete the URL</h2>
        <p>Its events go with it, also those that have not been delivered.</p>
        <div class="actions">
          <ConfirmButton action={`${path}/delete`} verb="Delete" subject={nameURL(url)}>
            Senders get 404 from now on, and a new URL for this port will differ. This cannot be undone.
          </ConfirmButton>
        </div>
      </section>
    </div>
  );
}

function SecretCard({ url }: { url: WebhookURL }): JSX.Element {
  const path = `${linkToURL(url.id)}/secret`;
  return (
    <section class="card" aria-labelledby="secret">
      <div class="row">
        <h2 id="secret">Signing secret</h2>
        <span class={`badge ${url.hasSigningSecret ? 'good' : 'plain'}`}>
          {url.hasSigningSecret ? 'Saved' : 'None'}
        </span>
      </div>
      <p>
        The one that your handler verifies with. It signs test events and replays, so that an agent never
        needs to see it. It is stored encrypted and never shown again.
      </p>
      <SessionForm action={path} class="inline">
        <VersionField state={toSecretState(url)} />
        <label class="field">
          {url.hasSigningSecret ? 'New secret' : 'Secret'}
          <input type="password" name="secret" maxlength={256} autocomplete="new-password" required />
        </label>
        <button type="submit">Save the secret</button>
      </SessionForm>
      {url.hasSigningSecret && (
        <div class="actions">
          <ConfirmButton action={`${path}/remove`} verb="Remove" subject="the saved secret">
            Test events are then unsigned, unless their sender gives a secret.
          </ConfirmButton>
        </div>
      )}
    </section>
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
