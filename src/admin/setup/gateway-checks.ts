// This module waits for the running gateway to say whether its certificate and its servers work.
import { listServerRecords, type ServerRecord } from '../../gateway/catalog/server-records.js';
import { sleep } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import { findSetting, type Serving } from '../../store/settings.js';
import type { QueryContext } from '../context.js';

/** A server's first start may download it. */
const TIMEOUT_MS = 180_000;
const POLL_MS = 100;

type ServerCheck =
  | { readonly name: string; readonly works: true; readonly toolCount: number }
  | { readonly name: string; readonly works: false; readonly cause: string };

/** A gateway starts even without its certificate. This throws the reason if it has none. */
export async function requireCertificate({ store, clock }: QueryContext, { pid }: Serving): Promise<void> {
  const deadline = clock.monotonic() + TIMEOUT_MS;
  while (clock.monotonic() < deadline) {
    const state = await findSetting(store.db, 'certificateState');
    if (state?.pid === pid) {
      if (state.problem !== null) throw new OperatorError(state.problem);
      return;
    }
    await sleep(clock, POLL_MS);
  }
  throw new OperatorError(
    'the gateway has no certificate yet. If "tls" is new in the config, restart the gateway.',
  );
}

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
