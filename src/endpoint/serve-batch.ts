import type { ClientMessage } from '../mcp/parse-message.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import { SMALL_BYTES } from '../platform/byte-budget.js';
import type { Edge, Exchange } from './exchange.js';
import { withholdAnswer } from './refusals.js';
import { serveMessage } from './serve-message.js';

/** A batch's answers wait in memory for the last, so together they get the room of one: `maxBytes`. */
export async function serveBatch(
  edge: Edge,
  exchange: Exchange,
  messages: readonly ClientMessage[],
  maxBytes: number,
): Promise<string | undefined> {
  const version = exchange.request.headers['mcp-protocol-version'] ?? exchange.session?.client.version;
  if (version !== undefined && version > '2025-03-26') {
    throw new Refusal(
      400,
      ERROR.invalidRequest,
      'MCP has had no batches since 2025-06-18. Send one message in each request.',
    );
  }

  let kept = 0;
  async function serve(message: ClientMessage): Promise<string | undefined> {
    try {
      const answer = await serveMessage(edge, exchange, message);
      if (answer === undefined || answer.length <= SMALL_BYTES) return answer;
      if ((kept > 0 && kept + answer.length > maxBytes) || !exchange.reply.reserve(answer.length))
        throw withholdAnswer(message);
      kept += answer.length;
      return answer;
    } catch (error) {
      if (error instanceof Refusal) return error.toResponse();
      throw error;
    }
  }

  const given = (await Promise.all(messages.map(serve))).filter((answer) => answer !== undefined);
  return given.length === 0 ? undefined : `[${given.join(',')}]`;
}
