import { withConnection } from './connection.js';
import { readAnswer, readText } from './response-reader.js';

export const LEGACY = '2025-11-25';
export const MODERN = '2026-07-28';
export const ERAS = [LEGACY, MODERN];

const CLIENT_INFO = { name: 'bench', version: '1' };
const MODERN_META = JSON.stringify({
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
});

/** An MCP client of one era that checks every answer. Its requests go over whichever connection it is handed. */
export async function connectClient(target, { era = LEGACY, token, path = '/mcp' } = {}) {
  let head =
    `POST ${path} HTTP/1.1\r\nhost: 127.0.0.1:${target.port}\r\ncontent-type: application/json\r\n` +
    `accept: application/json, text/event-stream\r\n${token ? `authorization: Bearer ${token}\r\n` : ''}`;
  let nextID = 1;
  let calls = 0;

  const post = (connection, body, headers = '') =>
    connection.send(`${head}${headers}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);

  /** `params` is the JSON between the braces. */
  async function request(connection, { method, tool, params, isRight }) {
    const id = nextID++;
    const isModern = era === MODERN;
    const meta = isModern ? `${params && ','}"_meta":${MODERN_META}` : '';
    const response = await post(
      connection,
      `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":{${params}${meta}}}`,
      isModern ? `mcp-method: ${method}\r\n${tool ? `mcp-name: ${tool}\r\n` : ''}` : '',
    );
    const answer = response.status === 200 ? readAnswer(response) : undefined;
    if (answer?.id !== id || !answer.result || !isRight(answer.result)) {
      const shown = readText(response).slice(0, 300);
      throw new Error(`${target.name} answered ${method} wrongly: ${response.status} ${shown}`);
    }
    return response;
  }

  function call(connection, tool, args, expected) {
    calls++;
    const isRight = ({ content, isError }) => !isError && content?.[0]?.text === expected;
    const params = `"name":"${tool}","arguments":${args}`;
    return request(connection, { method: 'tools/call', tool, params, isRight });
  }

  async function initialize(connection) {
    const opened = await request(connection, {
      method: 'initialize',
      params: `"protocolVersion":"${LEGACY}","capabilities":{},"clientInfo":${JSON.stringify(CLIENT_INFO)}`,
      isRight: ({ protocolVersion }) => protocolVersion === LEGACY,
    });
    const session = /\nmcp-session-id: *(\S+)/i.exec(opened.head)?.[1];
    head += `mcp-protocol-version: ${LEGACY}\r\n${session ? `mcp-session-id: ${session}\r\n` : ''}`;
    const { status } = await post(connection, '{"jsonrpc":"2.0","method":"notifications/initialized"}');
    if (status !== 202) throw new Error(`${target.name} answered notifications/initialized with ${status}`);
  }

  if (era === LEGACY) await withConnection(target, initialize);
  else head += `mcp-protocol-version: ${MODERN}\r\n`;

  return {
    countCalls: () => calls,
    echo: (connection) => call(connection, 'echo', `{"text":"call ${nextID}"}`, `call ${nextID}`),
    fetchLarge: (connection, bytes, expected) => call(connection, 'large', `{"bytes":${bytes}}`, expected),
    /** The response's `value` is the structured result. */
    async callTool(connection, tool, args, isRight) {
      calls++;
      let value;
      const response = await request(connection, {
        method: 'tools/call',
        tool,
        params: `"name":"${tool}","arguments":${JSON.stringify(args)}`,
        isRight({ isError, structuredContent }) {
          value = structuredContent;
          return !isError && isRight(value);
        },
      });
      return { ...response, value };
    },
    listTools: (connection, count) =>
      request(connection, {
        method: 'tools/list',
        params: '',
        isRight: ({ tools }) => tools?.length === count,
      }),
  };
}
