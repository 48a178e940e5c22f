import { codeOf, messageOf } from '../platform/operator-error.js';
import { type Lost, lost } from './upstream.js';

/** Faults that come before any byte of a request has left. */
const NOT_CONNECTED =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|ERR_(TLS|SSL)_/;

/** By code alone where there is one, because a message may hold the server's address. */
export function explainFault(error: unknown): Lost {
  const code = codeOf(error) ?? (error instanceof AggregateError ? codeOf(error.errors[0]) : undefined);
  const hint =
    code === 'ERR_SSL_WRONG_VERSION_NUMBER' ? ': it does not speak TLS, so try http:// in its URL' : '';
  return code && NOT_CONNECTED.test(code)
    ? { ...lost('unavailable', `the server cannot be reached (${code})${hint}`), unsent: true }
    : lost(
        'unavailable',
        `the connection failed (${code ?? messageOf(error)}), so the call may or may not have run`,
      );
}
