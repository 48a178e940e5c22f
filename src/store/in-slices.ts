import { setTimeout as pause } from 'node:timers/promises';

/** A call takes several turns of the event loop, so yielding one would put a slice between each two. */
const PAUSE_MS = 4;

/** SQLite blocks the process while it works, so long upkeep runs a slice at a time. `slice` says whether more is left. */
export async function inSlices(
  signal: AbortSignal | undefined,
  slice: () => Promise<boolean>,
): Promise<void> {
  while (!signal?.aborted && (await slice())) await pause(PAUSE_MS);
}
