import { type Finding, fault, ok } from './finding.js';
import { probe } from './probe.js';

/** An upgrade with no token gets 401 if it arrives as one, and 426 if a proxy has made it a plain request. */
export async function checkWebSocket(origin: string): Promise<Finding> {
  const headers = {
    connection: 'Upgrade',
    upgrade: 'websocket',
    'sec-websocket-version': '13',
    'sec-websocket-key': Buffer.alloc(16).toString('base64'),
  };
  const { status } = await probe(origin, { path: '/connect', headers });
  return status === 401
    ? ok('url:websocket', 'WebSockets get through, so services can dial in')
    : fault(
        'url:websocket',
        `a WebSocket to ${origin}/connect got ${status} instead of 401, so no service can dial in there`,
        'Have the proxy pass on the Upgrade and Connection headers, over HTTP/1.1.',
      );
}
