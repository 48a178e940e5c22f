// The sending of a request with the token that the gateway holds for a REST API's client credentials.
import { messageOf } from '../../../platform/operator-error.js';
import type { Credentials } from '../../http/endpoint.js';
import { type TransportFailure, unsentFailure } from '../../upstream.js';
import type { APIRequest } from './request.js';
import type { Sent } from './sender.js';

/** Never rejects. A request that gets 401 has not run, so it is sent once more with a new token. */
export async function sendWithToken(
  oauth: Credentials,
  request: APIRequest,
  send: (request: APIRequest) => Promise<Sent | TransportFailure>,
  onToken: (token: string) => void,
): Promise<Sent | TransportFailure> {
  try {
    for (let isRenewed = false; ; isRenewed = true) {
      const authorization = await oauth.authorization();
      if (!authorization) return unsentFailure('the gateway has no token for it, so the call was not sent');
      onToken(authorization.slice('Bearer '.length));
      const sent = await send({ ...request, headers: { ...request.headers, authorization } });
      if ('kind' in sent || sent.response.statusCode !== 401 || sent.isAfterWrite || isRenewed) return sent;
      const hasAnother = await oauth.renew(authorization).catch(() => false);
      if (!hasAnother) return sent;
      void sent.response.dump();
    }
  } catch (error) {
    return unsentFailure(`the call was not sent, because ${messageOf(error)}`);
  }
}
