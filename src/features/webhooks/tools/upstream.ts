// The upstream that offers the inbox's tools as the server `webhooks`.

import { ERROR } from '../../../mcp/protocol.js';
import { isRecord, type RawJSON, readValue } from '../../../mcp/raw-json.js';
import { type Answer, errorAnswer, toolError } from '../../../mcp/request.js';
import type { Clock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { Output } from '../../../platform/output.js';
import { hideSecrets } from '../../../platform/text.js';
import { BaseUpstream } from '../../../upstreams/base-upstream.js';
import {
  type Call,
  type Connection,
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

export function startWebhooksUpstream(options: WebhooksUpstreamOptions): Upstream {
  return new WebhooksUpstream(options);
}

/** The inbox runs in this process, so it is always ready and its list never changes. */
class WebhooksUpstream extends BaseUpstream {
  readonly isOptIn = true;
  readonly returnsUsersOwnData = true;
  readonly #options: WebhooksUpstreamOptions;
  readonly #connection: Connection;
  /** The function that ends each call in flight. */
  readonly #openCalls = new Set<(outcome: TransportFailure) => void>();

  constructor(options: WebhooksUpstreamOptions) {
    super(options.clock, { state: 'ready' });
    this.#options = options;
    this.listing = buildListing();
    this.#connection = { handshake: this.listing.handshake, call: (call) => this.#call(call) };
  }

  restart(): void {
    for (const end of this.#openCalls)
      end(transportFailure('unavailable', 'the webhook inbox was stopped or restarted during the call'));
  }

  protected getConnection(): Connection {
    return this.#connection;
  }

  protected async stop(): Promise<void> {
    this.restart();
  }

  #call({ name, request, grantID, access }: Call): Promise<Answer | TransportFailure> {
    if (!access) return Promise.resolve(transportFailure('unavailable', 'the call names no user'));
    const { inbox, forwarding, clock, output } = this.#options;
    return new Promise((resolve) => {
      const waits = new AbortController();
      const end = (outcome: Answer | TransportFailure): void => {
        this.#openCalls.delete(end);
        waits.abort();
        resolve(outcome);
      };
      this.#openCalls.add(end);
      request.cancellation.onCancel(() => end({ kind: 'cancelled' }));
      if (waits.signal.aborted) return;

      const upTo = (seconds: number) => ({ timeoutMs: seconds * 1000, signal: waits.signal });
      const toolCall = { inbox, forwarding, clock, grantID, ...access, upTo };
      callTool(name, request.params.get('arguments'), toolCall).then(end, (error) => {
        if (waits.signal.aborted) return;
        const cause = `${name} failed: ${messageOf(error)}`;
        this.noteFailure({ state: 'offline', cause });
        output.warn(`webhooks: ${cause}`);
        end(transportFailure('unavailable', "the webhook inbox failed, and the gateway's log says why"));
      });
    });
  }
}

/** Runs a tool. What the caller can mend becomes a tool error, and anything else is thrown. */
export async function callTool(name: string, args: RawJSON | undefined, call: ToolCall): Promise<Answer> {
  const tool = TOOLS.find((candidate) => candidate.name === name);
  if (!tool) return errorAnswer(ERROR.invalidParams, 'Unknown tool');
  try {
    const value = await tool.run(dropNulls(readValue(args) ?? {}), call);
    // URLs are hidden here and not in each tool, since a path, a label or an ordering key may repeat a URL too.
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
