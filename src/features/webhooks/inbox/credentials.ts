// Lists the secrets that must be hidden wherever an event is shown.
import { MASK } from './headers.js';
import type { Inbox } from './inbox.js';
import type { WebhookEvent } from './model.js';

/** A shorter value would be found inside ordinary text. */
const MIN_SECRET_LENGTH = 6;

/**
 * What to hide in a shown event's answer. A handler that is being debugged often answers with the headers that
 * it got, or with its own secret.
 */
export async function listCredentials(inbox: Inbox, shown: WebhookEvent): Promise<string[]> {
  const isMasked = shown.request.headers.map(([, value]) => value === MASK);
  const real = isMasked.includes(true) ? await inbox.readEvent(shown.userID, shown.id) : undefined;
  const values = (real?.request.headers ?? []).flatMap(([, value], place) =>
    isMasked[place] ? [value, value.replace(/^(?:bearer|basic) +/i, '')] : [],
  );
  const saved = (await inbox.readSigningSecret(shown.userID, shown.channelID)) ?? '';
  // Headers and binary bodies are searched as Latin-1.
  return [...new Set([...values, saved, Buffer.from(saved).toString('latin1')])]
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length);
}
