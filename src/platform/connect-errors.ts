// The error of a connection that could not be made, and the words for its cause.
import { codeOf, messageOf } from './operator-error.js';

/** OpenSSL's codes for a chain that leads to no known authority. */
const UNKNOWN_AUTHORITY = /SELF_SIGNED|^UNABLE_TO_|^CERT_(UNTRUSTED|SIGNATURE_FAILURE)|^INVALID_CA/;

/** No byte of a request has left. The message gives the cause and any known fix, and no address. */
export class ConnectFailed extends Error {
  static from(cause: unknown): ConnectFailed {
    return new ConnectFailed(describeConnectError(cause), { cause });
  }
}

/** Gives the error's code where it has one, because its message may hold an address, and any known fix. */
export function describeConnectError(error: unknown): string {
  const code = codeOf(error);
  if (code === undefined) return messageOf(error).trim();
  if (code === 'ABORT_ERR') return 'no answer came in time';
  if (messageOf(error).includes('wrong version number'))
    return 'it does not speak TLS, so try http:// in its URL';
  if (UNKNOWN_AUTHORITY.test(code))
    return `its certificate is not trusted: ${code}. For a private authority, set NODE_EXTRA_CA_CERTS to the file with its certificate`;
  return /(^|_)CERT_/.test(code) ? `its certificate is not valid: ${code}` : code;
}
