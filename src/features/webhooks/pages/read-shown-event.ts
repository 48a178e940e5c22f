import { hideSecrets } from '../../../platform/text.js';
import { listCredentials } from '../list-credentials.js';
import type { WebhookEvent } from '../model.js';
import { requireEvent, type Visit } from './visit.js';

export interface ShownEvent extends WebhookEvent {
  readonly isAnswerMasked?: boolean;
}

/** With its credentials masked, also in the answer. */
export async function readShownEvent({ inbox, userID }: Visit, eventID: string): Promise<ShownEvent> {
  const shown = requireEvent(await inbox.showEvent(userID, eventID));
  if (!shown.answer) return shown;
  const secrets = await listCredentials(inbox, shown);
  const headers = shown.answer.headers.map(([name, value]) => [name, hideSecrets(value, secrets)] as const);
  // As Latin-1, which keeps every other byte as it is.
  const body = Buffer.from(hideSecrets(shown.answer.body.toString('latin1'), secrets), 'latin1');
  return { ...shown, answer: { headers, body }, isAnswerMasked: !body.equals(shown.answer.body) };
}
