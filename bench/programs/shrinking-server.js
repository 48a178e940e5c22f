// A legacy stdio server that drops its last tool at each call, and says so. Usage: shrinking-server.js TOOL_COUNT
import { createInterface } from 'node:readline';
import { createAnswerer } from './answer-message.js';

let toolCount = Number(process.argv[2]);

createInterface({ input: process.stdin }).on('line', (line) => {
  const answer = createAnswerer(toolCount)(line);
  if (answer) process.stdout.write(`${answer}\n`);
  if (JSON.parse(line).method !== 'tools/call') return;
  toolCount--;
  process.stdout.write('{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n');
});
