// What both echo servers answer, at the least cost, so that the relay in front of them is what gets measured.
const LINE = 'Line of a file, with "quotes", a\ttab and an é, as a tool would return it to the model.\n';

/** Text that takes at most `bytes` as a JSON string. It has escapes, since real text gives a parser that work. */
export const makeLargeText = (bytes) =>
  LINE.repeat(Math.floor(bytes / (Buffer.byteLength(JSON.stringify(LINE)) - 2)));

function listTools(count) {
  return Array.from({ length: count }, (_, index) => ({
    name: ['echo', 'large'][index] ?? `tool${index}`,
    description: 'Returns text: what it was given, or as many bytes as it was asked for.',
    inputSchema: { type: 'object', properties: { text: { type: 'string' }, bytes: { type: 'integer' } } },
  }));
}

/** Gives a function from a message's text to its answer's, or to nothing for a notification. */
export function createAnswerer(toolCount) {
  const toResult = (text) => JSON.stringify({ content: [{ type: 'text', text }] });
  const largeResults = new Map();
  const results = {
    initialize: () =>
      JSON.stringify({
        protocolVersion: '2025-11-25',
        capabilities: { tools: {} },
        serverInfo: { name: 'echo', version: '1' },
      }),
    ping: () => '{}',
    'tools/list': () => JSON.stringify({ tools: listTools(toolCount) }),
    'tools/call': ({ name, arguments: { text, bytes } }) => {
      if (name !== 'large') return toResult(text);
      if (!largeResults.has(bytes)) largeResults.set(bytes, toResult(makeLargeText(bytes)));
      return largeResults.get(bytes);
    },
  };
  return (message) => {
    const { id, method, params } = JSON.parse(message);
    if (id === undefined) return undefined;
    const result = results[method]?.(params);
    const outcome = result ? `"result":${result}` : '"error":{"code":-32601,"message":"Method not found"}';
    return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`;
  };
}
