import type { Hold } from '../forwarding/forwarding.js';
import type { EventSummary } from '../model.js';

/** For a viewer. A query may hold a credential, and an ordering key is a part of a header or a body. */
export function hidePrivateOfEvent(event: EventSummary): EventSummary {
  return { ...event, path: event.path.replace(/\?.*/s, ''), orderKey: '' };
}

export function hidePrivateOfHold(hold: Hold): Hold {
  return hold.sessionId === hold.channelId ? hold : { ...hold, sessionId: 'not shown' };
}
