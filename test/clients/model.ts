import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const ARGUMENTS = { message: 'from the model' };

/**
 * Stands in for Anthropic's and Google's models. It calls the offered tool whose name ends in `echo`, and then
 * repeats the tool's result.
 */
export async function setupModel(): Promise<string> {
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    const events = body.contents ? answerAsGemini(body) : answerAsClaude(body);
    const isStream = body.stream || request.url.includes('alt=sse');
    response.setHeader('content-type', isStream ? 'text/event-stream' : 'application/json');
    const toEvent = (event) =>
      `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
    response.end(isStream ? events.map(toEvent).join('') : JSON.stringify(events[0].message ?? events[0]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const findEcho = (tools) => tools.find(({ name }) => name?.endsWith('echo'))?.name;

function answerAsClaude({ messages = [], tools = [] }) {
  const result = messages.flatMap(({ content }) => content).find(({ type }) => type === 'tool_result');
  const name = result ? undefined : findEcho(tools);
  const [block, delta] = name
    ? [
        { type: 'tool_use', id: 'toolu_1', name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(ARGUMENTS) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: JSON.stringify(result?.content ?? tools.map((tool) => tool.name)) },
      ];
  const usage = { input_tokens: 1, output_tokens: 1 };
  return [
    {
      type: 'message_start',
      message: { id: 'msg_1', type: 'message', role: 'assistant', model: 'm', content: [], usage },
    },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: name ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
}

function answerAsGemini({ contents, tools = [] }) {
  const result = contents.flatMap(({ parts }) => parts).find((part) => part.functionResponse);
  const name = result ? undefined : findEcho(tools.flatMap((tool) => tool.functionDeclarations ?? []));
  const part = name
    ? { functionCall: { name, args: ARGUMENTS } }
    : { text: JSON.stringify(result ?? 'no such tool') };
  return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
}
