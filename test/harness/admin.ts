import { COMMAND_LINE } from '../../src/admin/context.js';
import { systemClock } from '../../src/platform/clock.js';

/** The context in which a test calls one of the owner's operations on a store. */
export function asOwner(store, { via = COMMAND_LINE.via, now = undefined as number | undefined } = {}) {
  const clock = now === undefined ? systemClock : { ...systemClock, now: () => now };
  return { store, clock, actor: { ...COMMAND_LINE, via } };
}
