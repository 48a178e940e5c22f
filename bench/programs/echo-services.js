// Services that dial in and redial on the library's schedule. Usage: echo-services.js PORT GATEWAY_PORT TOKENS_FILE TOOL_COUNT
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { WebSocket } from 'ws';
import { createAnswerer } from './answer-message.js';

const [port, gatewayPort, tokensFile, toolCount] = process.argv.slice(2);
const answerMessage = createAnswerer(Number(toolCount));
const REGISTER = JSON.stringify({
  jsonrpc: '2.0',
  id: 'register',
  method: 'hub/register',
  params: { protocolVersion: '2026-07-28', roles: { viewer: ['echo', 'tool.*'] } },
});

function dial(token, failures) {
  const headers = { authorization: `Bearer ${token}` };
  const socket = new WebSocket(`ws://127.0.0.1:${gatewayPort}/connect`, { headers });
  socket.on('error', () => {});
  socket.on('open', () => {
    failures = 0;
    socket.send(REGISTER);
  });
  socket.once('message', () =>
    socket.on('message', (message) => {
      const answer = answerMessage(message);
      if (answer) socket.send(answer);
    }),
  );
  socket.on('close', () =>
    setTimeout(dial, Math.random() * Math.min(2 ** failures, 60) * 1000, token, failures + 1),
  );
}

for (const token of readFileSync(tokensFile, 'utf8').split('\n')) dial(token, 0);
// The benchmark takes an open port for the sign that a program has started.
createServer((socket) => socket.destroy()).listen(Number(port), '127.0.0.1');
