import { once } from 'node:events';
import { connect } from 'node:net';
import { createResponseReader } from './response-reader.js';

const SILENCE_MS = 120_000;

/** One keep-alive connection, which carries one request at a time. */
export async function openConnection({ name, port }) {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true });
  await once(socket, 'connect');
  let waiting;
  const fail = (cause) => waiting?.reject(new Error(`${name} ${cause}`));
  socket.on(
    'data',
    createResponseReader((response) => {
      response.ms = performance.now() - waiting.sentAt;
      waiting.resolve(response);
    }),
  );
  socket.on('error', (error) => fail(`broke a connection: ${error.message}`));
  socket.on('close', () => fail('closed a connection without answering'));
  const watchdog = setInterval(() => {
    if (performance.now() - waiting?.sentAt > SILENCE_MS) fail(`did not answer in ${SILENCE_MS / 1000} s`);
  }, 1000);

  return {
    /** The response's `ms` runs to its last byte, so checking it is not counted. */
    send: (request) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject, sentAt: performance.now() };
        socket.write(request);
      }),
    close() {
      clearInterval(watchdog);
      socket.destroy();
    },
  };
}

export async function withConnection(target, use) {
  const connection = await openConnection(target);
  try {
    return await use(connection);
  } finally {
    connection.close();
  }
}
