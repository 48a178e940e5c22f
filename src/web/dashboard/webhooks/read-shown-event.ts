import { hideSecrets } from '../../../platform/text.js';
import { listCredentials } from '../../../webhooks/list-credentials.js';
import type { WebhookEvent } from '../../../webhooks/model.js';
import { requireEvent, type Visit } from './visit.js';

/** With its credentials masked, also in the answer. */
export async function readShownEvent({ inbox, userID }: Visit, eventID: string): Promise<WebhookEvent> {
  const shown = requireEvent(await inbox.showEvent(userID, eventID));
  if (!shown.answer) return shown;
  const secrets = await listCredentials(inbox, shown);
  const headers = shown.answer.headers.map(([name, value]) => [name, hideSecrets(value, secrets)] as const);
  // As Latin-1, which keeps every other byte as it is.
  const body = Buffer.from(hideSecrets(shown.answer.body.toString('latin1'), secrets), 'latin1');
  return { ...shown, answer: { headers, body } };
}
