// A legacy HTTP server without sessions, the same at every path. Usage: echo-http-server.js PORT TOOL_COUNT
import { createServer } from 'node:http';
import { createAnswerer } from './answer-message.js';

const [port, toolCount] = process.argv.slice(2).map(Number);
const answerMessage = createAnswerer(toolCount);

// Connections outlast the other targets' rounds.
createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  if (request.method !== 'POST') return response.writeHead(405).end();
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const answer = answerMessage(Buffer.concat(chunks).toString());
    if (!answer) return response.writeHead(202).end();
    const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(answer) };
    response.writeHead(200, headers).end(answer);
  });
}).listen(port, '127.0.0.1');
