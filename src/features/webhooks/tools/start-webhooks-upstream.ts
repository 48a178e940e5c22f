import type { Answer } from '../../../mcp/request.js';
import type { Clock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { Output } from '../../../platform/output.js';
import { type Call, type Fault, type Lost, lost, type Upstream } from '../../../upstreams/upstream.js';
import type { Forwarding } from '../forwarding/forwarding.js';
import type { Inbox } from '../inbox.js';
import { callTool } from './call-tool.js';
import { buildListing } from './listing.js';

export interface WebhooksUpstreamOptions {
  readonly inbox: Inbox;
  readonly forwarding: Forwarding;
  readonly clock: Clock;
  readonly output: Output;
}

/** The inbox as a server. It runs in this process, so it is always ready. */
export function startWebhooksUpstream({
  inbox,
  forwarding,
  clock,
  output,
}: WebhooksUpstreamOptions): Upstream {
  const listing = buildListing();
  const open = new Set<(outcome: Lost) => void>();
  let fault: Fault | undefined;
  let isClosed = false;

  function call({ name, request, grantID, access }: Call): Promise<Answer | Lost> {
    if (!access) return Promise.resolve(lost('unavailable', 'the call names no user'));
    return new Promise((resolve) => {
      const waits = new AbortController();
      function end(outcome: Answer | Lost): void {
        open.delete(end);
        waits.abort();
        resolve(outcome);
      }
      open.add(end);
      request.cancellation.onCancel(() => end({ kind: 'cancelled' }));
      if (waits.signal.aborted) return;

      const upTo = (seconds: number) => ({ timeoutMs: seconds * 1000, signal: waits.signal });
      const toolCall = { inbox, forwarding, clock, grantID, ...access, upTo };
      callTool(name, request.params.get('arguments'), toolCall).then(end, (error) => {
        if (waits.signal.aborted) return;
        fault = { at: clock.now(), cause: `${name} failed: ${messageOf(error)}` };
        output.warn(`webhooks: ${fault.cause}`);
        end(lost('unavailable', "the webhook inbox failed, and the gateway's log says why"));
      });
    });
  }

  function endCalls(): void {
    for (const end of open)
      end(lost('unavailable', 'the webhook inbox was stopped or restarted during the call'));
  }

  const connection = { handshake: listing.handshake, call };
  return {
    outdatedCode: 'unsupported',
    isOptIn: true,
    returnsUsersOwnData: true,
    status: () => ({ state: 'ready' }),
    connect: () => (isClosed ? Promise.resolve(undefined) : connection),
    list: () => listing,
    listen() {},
    lastError: () => fault,
    restart: endCalls,
    async close() {
      isClosed = true;
      endCalls();
    },
  };
}
