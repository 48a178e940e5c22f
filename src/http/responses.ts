// These are the plain answers that routes on Node's own response share.
import type { ServerResponse } from 'node:http';

export function sendJSON(response: ServerResponse, status: number, body: string | Buffer): void {
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
  });
  response.end(body);
}

export function answerProbe(response: ServerResponse, isWell: boolean, note = ''): void {
  if (isWell) {
    response.writeHead(200, { 'content-type': 'text/plain', 'cache-control': 'no-store' }).end(`ok\n${note}`);
    return;
  }
  response.setHeader('retry-after', '1').setHeader('connection', 'close');
  sendJSON(
    response,
    503,
    '{"error":"temporarily_unavailable","error_description":"The gateway is not ready."}',
  );
}
