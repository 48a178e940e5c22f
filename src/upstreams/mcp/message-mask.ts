// Masks a server's own secrets in each message that it sends, before anything else reads the message.
import { isUtf8 } from 'node:buffer';
import { MIN_MASKED_LENGTH, type NamedSecret } from '../../config/secrets.js';
import { readTokens } from '../../mcp/json-tokens.js';
import { type RawJSON, readString, tryParseObject, writeObject } from '../../mcp/raw-json.js';
import type { ScannedMessage } from '../../mcp/scan-json.js';
import { SecretMask } from '../secret-mask.js';

const REPORTS = ['notifications/message', 'notifications/progress'];
/** The protocol fixes the values of these keys, and a short secret such as "text" must not change them. */
const FIXED_KEYS = ['type', 'level', 'mimeType', 'resultType'];
/** A pattern finds it far sooner than `includes`, which stops at each quote. */
const BLOB = /"blob"/;

export class MessageMask {
  readonly #configured: readonly NamedSecret[];
  /** A call that was sent with the previous access token may still be answered. */
  #authorizations: readonly string[] = [];
  #mask: SecretMask;

  constructor(secrets: readonly NamedSecret[]) {
    this.#configured = secrets;
    this.#mask = createMask(secrets);
  }

  /** The access token of a sign-in to the server is its secret too. */
  addAuthorization(authorization: string): void {
    if (this.#authorizations.includes(authorization)) return;
    this.#authorizations = [authorization, ...this.#authorizations.slice(0, 1)];
    const tokens = this.#authorizations.map((header) => ({
      name: 'access_token',
      value: header.replace(/^\S+ /, ''),
    }));
    this.#mask = createMask([...this.#configured, ...tokens]);
  }

  /** Masks every secret in text that is no result, such as a line of stderr. */
  hide(text: string): string {
    return this.#mask.hide(text);
  }

  mayBeIn(message: string): boolean {
    return this.#mask.mayBeIn(message) || (!this.#mask.forResults.isEmpty && BLOB.test(message));
  }

  /**
   * Changes the message in place. Errors, logs and progress lose every secret, and all else only the long ones.
   * `method` is the message's own, or that of the request that it answers.
   */
  apply({ envelope, body }: ScannedMessage, method = ''): void {
    const error = envelope.get('error');
    if (error) envelope.set('error', this.#hideInJSON(error, this.#mask));
    if (!body) return;
    const isReport = body.get('isError') === 'true' || REPORTS.includes(method);
    // The server needs these back as they are, and no client sees them.
    const isPaused = readString(body.get('resultType')) === 'input_required';
    const opaque = isPaused ? 'requestState' : method.endsWith('/list') && 'nextCursor';
    for (const [key, value] of body) {
      const mask =
        (isReport && !FIXED_KEYS.includes(key)) || isTaskFailure(key, value)
          ? this.#mask
          : this.#mask.forResults;
      if (key !== opaque) body.set(key, this.#hideInJSON(value, mask));
    }
    if (envelope.has('params')) envelope.set('params', writeObject(body));
  }

  /** What holds no secret keeps its spelling. */
  #hideInJSON(json: RawJSON, mask: SecretMask): RawJSON {
    if (!mask.mayBeIn(json) && !BLOB.test(json)) return json;
    const tokens = [...readTokens(json)];
    const masked = tokens.map((token, at) => {
      const key = tokens[at - 1] === ':' ? (readString(tokens[at - 2]) ?? '') : '';
      const isText = token[0] === '"' && tokens[at + 1] !== ':' && !FIXED_KEYS.includes(key);
      const value = readString(token) ?? token;
      const hidden = (isText ? mask : this.#mask.forResults).hide(
        key === 'blob' ? this.#hideInBase64(value) : value,
      );
      return hidden === value ? token : JSON.stringify(hidden);
    });
    return masked.some((token, at) => token !== tokens[at]) ? masked.join('') : json;
  }

  #hideInBase64(blob: string): string {
    const bytes = Buffer.from(blob, 'base64');
    const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
    const text = bytes.toString(encoding);
    const hidden = this.#mask.forResults.hide(text);
    return hidden === text ? blob : Buffer.from(hidden, encoding).toString('base64');
  }
}

/** A task reports its failure in these members, and a modern one also in its tool's result. */
function isTaskFailure(key: string, value: RawJSON): boolean {
  return key === 'result'
    ? tryParseObject(value)?.isError === true
    : key === 'error' || key === 'statusMessage';
}

function createMask(secrets: readonly NamedSecret[]): SecretMask {
  return new SecretMask(secrets.filter(({ value }) => value.length >= MIN_MASKED_LENGTH));
}
