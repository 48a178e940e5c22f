import { hideSecrets } from '../../../platform/text.js';
import type { WebhookEvent } from '../../../webhooks/model.js';
import { requireEvent, type Visit } from './visit.js';

/** A shorter value would be found inside ordinary text. */
const MIN_SECRET_LENGTH = 6;

/** With its credentials masked, also in the answer: a handler that is being debugged often repeats them. */
export async function readShownEvent({ inbox, userID }: Visit, eventID: string): Promise<WebhookEvent> {
  const shown = requireEvent(await inbox.showEvent(userID, eventID));
  if (!shown.answer) return shown;
  const real = requireEvent(await inbox.readEvent(userID, eventID)).request.headers;
  const saved = (await inbox.readSigningSecret(userID, shown.channelID)) ?? '';
  // As Latin-1 throughout, which keeps every other byte as it is.
  const secrets = real
    .filter(([, value], place) => shown.request.headers[place]?.[1] !== value)
    .flatMap(([, value]) => [value, value.replace(/^(?:bearer|basic) +/i, '')])
    .concat(Buffer.from(saved).toString('latin1'))
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length);
  const headers = shown.answer.headers.map(([name, value]) => [name, hideSecrets(value, secrets)] as const);
  const body = Buffer.from(hideSecrets(shown.answer.body.toString('latin1'), secrets), 'latin1');
  return { ...shown, answer: { headers, body } };
}
