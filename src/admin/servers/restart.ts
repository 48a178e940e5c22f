// This module restarts one server of a running gateway.
import { recordEvent } from '../../audit/entries.js';
import { sleep } from '../../platform/clock.js';
import type { Upstream } from '../../upstreams/upstream.js';
import type { AdminContext } from '../context.js';

const RESTART_WAIT_MS = 5000;
const POLL_MS = 50;

/** It waits a little for the outcome, so that the person can be told of it. */
export async function restartServer(
  { store, clock, actor }: AdminContext,
  name: string,
  upstream: Upstream,
): Promise<'restarted' | 'offline' | 'starting'> {
  const entry = {
    kind: 'config',
    outcome: 'restarted',
    server: name,
    detail: `from the ${actor.via}`,
  } as const;
  await recordEvent(store.db, clock.now(), { ...entry, userId: actor.userID });
  const startedAt = clock.now();
  upstream.restart();
  for (let waited = 0; waited < RESTART_WAIT_MS; waited += POLL_MS) {
    await sleep(clock, POLL_MS);
    const { state } = upstream.status();
    if (state === 'ready' || state === 'idle') return 'restarted';
    // A server that was offline says so until its new attempt has ended, and some need a second one.
    const failedAt = upstream.lastError()?.at ?? 0;
    if (state === 'offline' && failedAt >= startedAt && waited >= RESTART_WAIT_MS / 5) break;
  }
  return upstream.status().state === 'offline' ? 'offline' : 'starting';
}
