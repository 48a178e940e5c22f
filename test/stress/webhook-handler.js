// A handler for the fault test: node webhook-handler.js LOG PORT…. It logs each event before it answers.
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';

const [log, ...wanted] = process.argv.slice(2);
const ports = [];
for (const port of wanted) {
  const server = createServer((request, response) => {
    let body = '';
    request.on('data', (part) => {
      body += part;
    });
    request.on('end', () => {
      appendFileSync(log, `${JSON.stringify({ ...JSON.parse(body), at: Date.now() })}\n`);
      // A moment in which a kill finds the event seen and not yet answered.
      setTimeout(() => response.end('ok'), 3);
    });
  });
  await once(server.listen(Number(port), '127.0.0.1'), 'listening');
  ports.push(server.address().port);
}
console.log(`listening on ${ports.join(' ')}`);
