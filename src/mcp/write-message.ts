// This module writes JSON-RPC responses and notifications.
import type { Era } from './protocol.js';
import { appendMembers, isRawObject, type RawJSON, type ReadonlyMembers, writeObject } from './raw-json.js';
import type { Answer } from './request.js';

/** Writes an answer in the form that a client of that era reads. */
export function writeResponse(id: RawJSON, answer: Exclude<Answer, { kind: 'cancelled' }>, era: Era): string {
  if (answer.kind === 'error') return `{"jsonrpc":"2.0","id":${id},"error":${answer.error}}`;
  const result =
    era === 'modern'
      ? `{${appendMembers(answer.result.has('resultType') ? '' : `"resultType":"${answer.kind}"`, answer.result)}}`
      : writeObject(withoutModernContent(answer.result));
  return `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
}

export function writeNotification(method: string, params?: ReadonlyMembers): string {
  const rest = params ? `,"params":${writeObject(params)}` : '';
  return `{"jsonrpc":"2.0","method":${JSON.stringify(method)}${rest}}`;
}

// Legacy clients reject a whole result whose structured content is not an object.
function withoutModernContent(result: ReadonlyMembers): ReadonlyMembers {
  const structured = result.get('structuredContent');
  if (structured === undefined || isRawObject(structured)) return result;
  const rest = new Map(result);
  rest.delete('structuredContent');
  if ((rest.get('content') ?? '[]') === '[]')
    rest.set('content', JSON.stringify([{ type: 'text', text: structured }]));
  return rest;
}
