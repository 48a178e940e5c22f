// What a client is told of an HTTP request to an upstream that got no whole response.
import { ConnectFailed, describeConnectError } from '../platform/connect-errors.js';
import { UndecodableBody } from '../platform/http-response.js';
import { codeOf } from '../platform/operator-error.js';
import { type TransportFailure, transportFailure, unsentFailure } from './upstream.js';

export function explainRequestError(error: unknown): TransportFailure {
  if (error instanceof UndecodableBody)
    return transportFailure('bad_reply', `the server answered, but ${error.message}`);
  const cause = describeConnectError(error);
  // Under TLS 1.3, a server asks for a client's certificate in vain only after the connection seems to be made.
  return error instanceof ConnectFailed || codeOf(error)?.endsWith('ALERT_CERTIFICATE_REQUIRED')
    ? unsentFailure(`the server cannot be reached (${cause})`)
    : transportFailure(
        'unavailable',
        `the connection failed (${cause}), so the call may or may not have run`,
      );
}
