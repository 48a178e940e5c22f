import type { Clock } from '../../../platform/clock.js';
import type { Inbox } from '../inbox.js';
import { type EventSummary, type NewEvent, REFUSAL_STATUS, type WebhookURL } from '../model.js';
import { ToolFault, unknownChannel } from './tool-fault.js';

export interface Sender {
  readonly inbox: Inbox;
  readonly clock: Clock;
}

export interface Queued {
  readonly event: EventSummary;
  readonly url: WebhookURL;
  /** Whether it was signed just now. */
  readonly signed: boolean;
}

export async function requireURL(inbox: Inbox, userID: string, channelID: string): Promise<WebhookURL> {
  const url = await inbox.findURL(userID, channelID);
  if (!url) throw unknownChannel();
  return url;
}

/** Passes an event through the intake that senders use, so that it is stored and limited like theirs. */
export async function queueEvent(inbox: Inbox, url: WebhookURL, event: NewEvent): Promise<EventSummary> {
  const intake = await inbox.accept(url.userID, url.id, event);
  if (intake.kind === 'accepted') return intake.event;
  throw new ToolFault(
    'refused',
    `The inbox refused the event with ${REFUSAL_STATUS[intake.reason]}: ${intake.message}`,
  );
}
