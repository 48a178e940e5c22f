// This module fills the settings form with a URL's settings, and reads them from a posted form.
import type { FormState } from '../../../web/components/stale-form.js';
import { InboxError, type URLChanges, type WebhookURL } from '../inbox/model.js';

export function writeSettings(url: WebhookURL): URLSearchParams {
  return new URLSearchParams({
    label: url.label ?? '',
    replyMode: url.replyMode,
    replyStatus: String(url.replyStatus),
    replyKind: url.replyBody === null ? 'receipt' : 'text',
    replyBody: url.replyBody ?? '',
    syncTimeoutSeconds: String(url.syncTimeoutSeconds),
    policy: url.policy,
    orderBy: url.orderBy ?? '',
    allowedPaths: url.allowedPaths.join('\n'),
  });
}

/** Describes what the settings form overwrites, with the values of `form` where it has them. */
export function toSettingsState(url: WebhookURL, form?: URLSearchParams): FormState {
  const saved = writeSettings(url);
  const read = (name: string): string =>
    (form?.get(name) ?? saved.get(name) ?? '').replaceAll('\r', '').trim();
  return {
    Label: read('label'),
    'Allowed paths': read('allowedPaths'),
    'Reply mode': read('replyMode'),
    'Status of an async reply': read('replyStatus'),
    'Body of an async reply': read('replyKind') === 'text' ? `Text: ${read('replyBody')}` : 'Receipt',
    'Seconds that a sync sender waits': read('syncTimeoutSeconds'),
    'Delivery policy': read('policy'),
    'Ordering key': read('orderBy'),
    ...(form && readSecret(form) ? { 'Signing secret': 'A new one' } : toSecretState(url)),
  };
}

export function toSecretState({ secretVersion }: WebhookURL): FormState {
  return { 'Signing secret': secretVersion ? `Saved (version ${secretVersion})` : 'None' };
}

/** The field is always shown empty, so an empty one keeps the saved secret. */
export function readSecret(form: URLSearchParams): string | undefined {
  return form.get('secret')?.trim() || undefined;
}

/** A field that the form lacks stays as it is. The inbox checks the values. */
export function readSettings(form: URLSearchParams): URLChanges {
  const read = <Value>(name: string, convert: (text: string) => Value): Value | undefined => {
    const text = form.get(name);
    return text === null ? undefined : convert(text.trim());
  };
  return {
    label: read('label', (text) => text || null),
    replyMode: read('replyMode', (text) => choose('reply mode', text, ['async', 'sync'])),
    replyStatus: read('replyStatus', Number),
    replyBody: read('replyKind', (kind) =>
      kind === 'text' ? (form.get('replyBody') ?? '').replaceAll('\r\n', '\n') : null,
    ),
    syncTimeoutSeconds: read('syncTimeoutSeconds', Number),
    policy: read('policy', (text) => choose('policy', text, ['any_answer', 'retry_until_2xx'])),
    orderBy: read('orderBy', (text) => text || null),
    allowedPaths: read('allowedPaths', (text) => text.split(/\s*\n\s*/).filter(Boolean)),
    signingSecret: readSecret(form),
  };
}

/** A text that was typed while the receipt stayed chosen would be lost. */
export function refuseUnchosenReply(form: URLSearchParams, url: WebhookURL): void {
  if (url.replyBody === null && form.get('replyKind') === 'receipt' && form.get('replyBody')?.trim())
    throw new InboxError('A reply text was typed. Choose "Your text" to send it, or clear it.');
}

export function choose<const Choice extends string>(
  subject: string,
  given: string | null,
  choices: readonly Choice[],
): Choice {
  const choice = choices.find((known) => known === given);
  if (choice === undefined) throw new InboxError(`The ${subject} must be one of ${choices.join(', ')}.`);
  return choice;
}
