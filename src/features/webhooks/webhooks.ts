import type { Forwarding } from './forwarding/forwarding.js';
import type { Inbox } from './inbox.js';

export interface Webhooks {
  readonly inbox: Inbox;
  readonly forwarding: Forwarding;
}
