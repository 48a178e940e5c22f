// A legacy stdio server. Usage: echo-server.js [TOOL_COUNT]
import { createInterface } from 'node:readline';
import { createAnswerer } from './answer-message.js';

const answerMessage = createAnswerer(Number(process.argv[2] ?? 2));

createInterface({ input: process.stdin }).on('line', (line) => {
  const answer = answerMessage(line);
  if (answer) process.stdout.write(`${answer}\n`);
});
