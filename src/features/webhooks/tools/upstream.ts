// The upstream that offers the inbox's tools as the server `webhooks`.

import { ERROR } from '../../../mcp/protocol.js';
import { isRecord, type RawJSON, readValue } from '../../../mcp/raw-json.js';
import { type Answer, errorAnswer, toolError } from '../../../mcp/request.js';
import type { Clock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { Output } from '../../../platform/output.js';
import { hideSecrets } from '../../../platform/text.js';
import {
  type Call,
  type Fault,
  type TransportFailure,
  transportFailure,
  type Upstream,
} from '../../../upstreams/upstream.js';
import { type Forwarding, ForwardingRefusal } from '../forwarding/forwarding.js';
import type { Inbox } from '../inbox/inbox.js';
import { InboxError } from '../inbox/model.js';
import { listHiddenURLs } from './event-view.js';
import { buildListing, TOOLS } from './listing.js';
import type { ToolCall } from './tool.js';
import { ToolFault } from './tool-fault.js';

interface WebhooksUpstreamOptions {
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
  const open = new Set<(outcome: TransportFailure) => void>();
  let fault: Fault | undefined;
  let isClosed = false;

  function call({ name, request, grantID, access }: Call): Promise<Answer | TransportFailure> {
    if (!access) return Promise.resolve(transportFailure('unavailable', 'the call names no user'));
    return new Promise((resolve) => {
      const waits = new AbortController();
      function end(outcome: Answer | TransportFailure): void {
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
        end(transportFailure('unavailable', "the webhook inbox failed, and the gateway's log says why"));
      });
    });
  }

  function endCalls(): void {
    for (const end of open)
      end(transportFailure('unavailable', 'the webhook inbox was stopped or restarted during the call'));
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

/** Runs a tool. What the caller can mend becomes a tool error, and anything else is thrown. */
export async function callTool(name: string, args: RawJSON | undefined, call: ToolCall): Promise<Answer> {
  const tool = TOOLS.find((candidate) => candidate.name === name);
  if (!tool) return errorAnswer(ERROR.invalidParams, 'Unknown tool');
  try {
    const value = await tool.run(dropNulls(readValue(args) ?? {}), call);
    // Here and not in each tool, since a path, a label or an ordering key may repeat a URL too.
    const text = hideSecrets(JSON.stringify(value, null, 2), await listHiddenURLs(call));
    const result = new Map([
      ['content', JSON.stringify([{ type: 'text', text }])],
      ['structuredContent', JSON.stringify(JSON.parse(text))],
    ]);
    return { kind: 'complete', result };
  } catch (error) {
    if (error instanceof ToolFault) return toolError(error.code, error.message);
    if (error instanceof InboxError) return toolError('bad_args', error.message);
    if (error instanceof ForwardingRefusal) return toolError('refused', error.message);
    throw error;
  }
}

/** Some clients send null for each optional argument that the model left out. */
function dropNulls(args: unknown): unknown {
  return isRecord(args)
    ? Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
    : args;
}
