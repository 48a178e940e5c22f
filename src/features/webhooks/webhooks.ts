// What the dashboard's pages use of the running webhooks.
import type { Forwarding } from './forwarding/forwarding.js';
import type { Inbox } from './inbox/inbox.js';

export interface Webhooks {
  readonly inbox: Inbox;
  readonly forwarding: Forwarding;
}
