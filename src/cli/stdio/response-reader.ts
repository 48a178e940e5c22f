// This module reads the messages in a gateway's response, whether it is JSON or an event stream.
import type { IncomingMessage } from 'node:http';
import type { Limits } from '../../config/schema/limits.js';
import { createLineReader } from '../../mcp/line-reader.js';
import { type Members, type RawJSON, readString } from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import { createSSEReader } from '../../mcp/sse-reader.js';
import type { ClientPipe } from './client-pipe.js';

export interface GatewayMessage {
  readonly text: RawJSON;
  /** An answer has no method. */
  readonly method: string | undefined;
  /** This is empty for the answer to a batch. */
  readonly envelope: Members;
}

/** A list merges those of many servers, and an answer carries an envelope of the gateway's. */
const HEADROOM = 2;

/** Hands on a response's messages, no faster than the client reads. Resolves to how the response ended. */
export async function readMessages(
  response: IncomingMessage,
  { pipe, limits }: { readonly pipe?: ClientPipe; readonly limits: Limits },
  onMessage: (message: GatewayMessage) => void,
): Promise<'ended' | 'dropped' | 'oversized'> {
  const maxBytes = limits.upstreamMessageBytes * HEADROOM;
  let wasOversized = false;
  const onOversized = (): void => {
    wasOversized = true;
  };
  function take(text: string): void {
    if (text === '') return;
    const envelope: Members = text[0] === '[' ? new Map() : splitObject(text);
    onMessage({ text, envelope, method: readString(envelope.get('method')) });
  }
  const feed =
    response.headers['content-type'] === 'text/event-stream'
      ? createSSEReader({ maxBytes, onOversized, onEvent: ({ data }) => take(data) })
      : createLineReader({ maxBytes, onOversized, onLine: take });
  try {
    for await (const chunk of response) {
      feed(chunk);
      await pipe?.drained();
    }
    feed(Buffer.from('\n'));
    return wasOversized ? 'oversized' : 'ended';
  } catch {
    return 'dropped';
  }
}
