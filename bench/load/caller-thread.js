// Keeps calls running from a thread of its own, so that reading long lists in the main one delays none of them.
// It answers each message with the longest wait since the last.
import { parentPort, workerData } from 'node:worker_threads';
import { connectClient, ERAS } from './client.js';
import { openConnection } from './connection.js';

const { target, token } = workerData;
let longestMs = 0;

parentPort.on('message', () => {
  parentPort.postMessage(longestMs);
  longestMs = 0;
});

await Promise.all(
  ERAS.map(async (era) => {
    const client = await connectClient(target, { era, token });
    const connection = await openConnection(target);
    for (;;) {
      const { ms } = await client.echo(connection);
      longestMs = Math.max(longestMs, ms);
    }
  }),
);
