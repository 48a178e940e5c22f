// This module waits for the running gateway to say whether each of some servers works.
import { listServerRecords, type ServerRecord } from '../../gateway/catalog/server-records.js';
import { sleep } from '../../platform/clock.js';
import type { QueryContext } from '../context.js';

/** A server's first start may download it. */
const TIMEOUT_MS = 180_000;
const POLL_MS = 100;

type ServerCheck =
  | { readonly name: string; readonly works: true; readonly toolCount: number }
  | { readonly name: string; readonly works: false; readonly cause: string };

/** Yields each server as soon as its outcome is known. */
export async function* checkServers(
  { store, clock }: QueryContext,
  names: Iterable<string>,
): AsyncGenerator<ServerCheck> {
  const waiting = new Set(names);
  const deadline = clock.monotonic() + TIMEOUT_MS;
  while (waiting.size > 0 && clock.monotonic() < deadline) {
    await sleep(clock, POLL_MS);
    for (const record of await listServerRecords(store.db, ''))
      if (record.state !== 'starting' && waiting.delete(record.name)) yield judge(record);
  }
  for (const name of waiting)
    yield {
      name,
      works: false,
      cause: `it has not started within ${TIMEOUT_MS / 1000} s; see "gatehouse status"`,
    };
}

function judge({ name, state, cause, toolCount }: ServerRecord): ServerCheck {
  return state === 'ready' || state === 'idle'
    ? { name, works: true, toolCount }
    : { name, works: false, cause: cause ?? `it is ${state}` };
}
