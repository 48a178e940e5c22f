import { InboxError, type URLChanges, type WebhookURL } from '../../../webhooks/model.js';

/** The settings as their form has them. */
export function writeSettings(url: WebhookURL): URLSearchParams {
  return new URLSearchParams({
    label: url.label ?? '',
    replyMode: url.replyMode,
    syncTimeoutSeconds: String(url.syncTimeoutSeconds),
    policy: url.policy,
    orderBy: url.orderBy ?? '',
    allowedPaths: url.allowedPaths.join('\n'),
  });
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
    syncTimeoutSeconds: read('syncTimeoutSeconds', Number),
    policy: read('policy', (text) => choose('policy', text, ['any_answer', 'retry_until_2xx'])),
    orderBy: read('orderBy', (text) => text || null),
    allowedPaths: read('allowedPaths', (text) => text.split(/\s*\n\s*/).filter(Boolean)),
  };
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
