import { type Arrival, commitEvents } from './commit-events.js';
import type { InboxContext } from './context.js';
import { dropOwnCookies } from './headers.js';
import type { Inbox } from './inbox.js';
import type { Intake } from './model.js';
import { checkHead, refuseLarge } from './refusals.js';

/** A commit holds the process up, so each is kept short. */
const BATCH_EVENTS = 256;
const BATCH_BYTES = 4 * 1024 * 1024;

interface Waiting extends Arrival {
  resolve(intake: Intake): void;
  reject(error: unknown): void;
}

/** Events that arrive together share a commit, and so one wait for the disk. */
export function createIntake(context: InboxContext): Inbox['accept'] {
  const queue: Waiting[] = [];
  let isCommitting = false;

  async function commitNext(): Promise<void> {
    const batch = queue.splice(0, countFitting(queue));
    try {
      const intakes = await context.store.transact((change) => commitEvents(context, change, batch));
      for (const [arrival, intake] of intakes) arrival.resolve(intake);
    } catch (error) {
      for (const arrival of batch) arrival.reject(error);
    }
    isCommitting = queue.length > 0;
    if (isCommitting) setImmediate(commitNext);
  }

  return async (userID, channelID, event) => {
    const config = context.config();
    const refusal = checkHead(event) ?? (event.body.length > config.bodyBytes && refuseLarge(config));
    if (refusal) return refusal;
    return new Promise((resolve, reject) => {
      queue.push({
        userID,
        channelID,
        event: { ...event, headers: dropOwnCookies(event.headers) },
        resolve,
        reject,
      });
      if (!isCommitting) setImmediate(commitNext);
      isCommitting = true;
    });
  };
}

function countFitting(queue: readonly Arrival[]): number {
  let bytes = 0;
  const last = queue.findIndex(({ event }, place) => {
    bytes += event.body.length;
    return bytes >= BATCH_BYTES || place + 1 === BATCH_EVENTS;
  });
  return last === -1 ? queue.length : last + 1;
}
