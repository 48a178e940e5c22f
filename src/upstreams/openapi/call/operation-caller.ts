// The caller of a REST API's operations, which checks the arguments, sends the request and renders the response.

import type { OpenAPIServerConfig } from '../../../config/config.js';
import { findCredentials } from '../../../config/secrets.js';
import type { RawJSON } from '../../../mcp/raw-json.js';
import { type Answer, toolError } from '../../../mcp/request.js';
import { HTTPClient } from '../../../platform/http-client.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { Credentials } from '../../http/endpoint.js';
import { SecretMask } from '../../secret-mask.js';
import { type Call, type TransportFailure, unsentFailure } from '../../upstream.js';
import type { DocumentRoute, Operation, SecurityScheme } from '../operation.js';
import { BadArgument, createArgumentCheck } from './arguments.js';
import { sendWithToken } from './bearer-token.js';
import { placeCredentials } from './credentials.js';
import { type API, type APIRequest, buildRequest } from './request.js';
import { toRoute } from './routes.js';
import { sendRequest } from './sender.js';
import { renderAnswer } from './tool-result.js';

export interface CallerOptions {
  readonly config: Pick<
    OpenAPIServerConfig,
    'name' | 'headers' | 'credentials' | 'maxAnswerBytes' | 'ownSecrets'
  >;
  /** This gives the bearer token of an API that has `oauth`. */
  readonly oauth?: Credentials | undefined;
  /** The config's, or else the document's. */
  readonly baseUrl: string;
  readonly securitySchemes: Readonly<Record<string, SecurityScheme>>;
  /** Every operation of the document, excluded ones too: no argument may turn one's path into another's. */
  readonly routes: readonly DocumentRoute[];
}

export interface OperationCaller {
  /** Never rejects, and never asks for a resend. */
  call(operation: Operation, definition: RawJSON, call: Call): Promise<Answer | TransportFailure>;
  /** Ends the calls in flight. */
  close(): Promise<void>;
}

/** Calls the operations of one document. Load it with `import()`: it brings in Ajv and RE2. */
export function createOperationCaller({
  config,
  oauth,
  baseUrl,
  securitySchemes,
  routes,
}: CallerOptions): OperationCaller {
  const base = new URL(baseUrl);
  const api: API = {
    basePath: base.pathname.replace(/\/+$/, ''),
    headers: config.headers,
    credentials: placeCredentials(securitySchemes, config.credentials),
    schemes: Object.values(securitySchemes),
    routes: routes.map(toRoute),
  };
  const check = createArgumentCheck();
  // Only the document says that a header with any name carries a key.
  const keys = api.schemes.flatMap((scheme) =>
    scheme.type === 'apiKey' && scheme.in === 'header'
      ? (config.headers[scheme.name.toLowerCase()] ?? [])
      : [],
  );
  const secrets = findCredentials(
    keys.map((key) => ['key', key]),
    config.ownSecrets,
  );
  let mask = new SecretMask(secrets);
  let tokens: string[] = [];
  const client = new HTTPClient(base.origin);

  /** The token before it stays masked too, for the calls that are still in flight. */
  function maskToken(token: string): void {
    if (tokens.includes(token)) return;
    tokens = [token, ...tokens.slice(0, 1)];
    mask = new SecretMask([...secrets, ...tokens.map((value) => ({ name: 'oauth', value }))]);
  }

  async function call(
    operation: Operation,
    definition: RawJSON,
    { name, request, access, traceparent }: Call,
  ): Promise<Answer | TransportFailure> {
    const { params, cancellation } = request;
    if (cancellation.cancelled) return { kind: 'cancelled' };
    let built: APIRequest;
    try {
      built = buildRequest(api, operation, check(definition, params.get('arguments')));
    } catch (error) {
      if (error instanceof BadArgument) return toolError('bad_args', error.message);
      const cause = mask.hide(messageOf(error), 200);
      return unsentFailure(
        `the arguments could not be checked against the document (${cause}), so the call was not sent`,
      );
    }
    if (traceparent) built = { ...built, headers: { traceparent, ...built.headers } };
    const mayCallUnasked = access?.mayCallUnasked ?? (() => false);
    const send = (each: APIRequest) =>
      sendRequest({ client, base, routes: api.routes, mayCallUnasked }, each, cancellation);
    // A credential of the operation's own scheme may have taken the header.
    const sent = await (oauth && !built.headers.authorization
      ? sendWithToken(oauth, built, send, maskToken)
      : send(built));
    const uri = `gatehouse://answers/${encodeURIComponent(config.name)}/${encodeURIComponent(name)}`;
    const outcome =
      'kind' in sent ? sent : await renderAnswer(sent, { maxAnswerBytes: config.maxAnswerBytes, mask, uri });
    if (cancellation.cancelled) return { kind: 'cancelled' };
    return outcome.kind === 'lost' ? { ...outcome, reason: mask.hide(outcome.reason) } : outcome;
  }

  return { call, close: () => client.close() };
}
