// Every page runs this script.
import { sendSessionKey } from './session-key.js';

const REPEAT_MS = 5000;

sendSessionKey();
ignoreRepeatedPosts();

/** A second click would cancel the first answer, which is the only one that leads on. */
function ignoreRepeatedPosts(): void {
  const sentAt = new Map<HTMLFormElement, number>();
  addEventListener('submit', (event) => {
    const form = event.target as HTMLFormElement;
    if (event.defaultPrevented || form.method !== 'post') return;
    const lastSentAt = sentAt.get(form);
    if (lastSentAt !== undefined && event.timeStamp - lastSentAt < REPEAT_MS) event.preventDefault();
    else sentAt.set(form, event.timeStamp);
  });
  addEventListener('pageshow', () => sentAt.clear());
}
