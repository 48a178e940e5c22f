// The caller of a REST API's operations, which checks the arguments, sends the request and renders the response.

import { Pool } from 'undici';
import type { OpenAPIServerConfig } from '../../../config/config.js';
import { findCredentials } from '../../../config/secrets.js';
import type { RawJSON } from '../../../mcp/raw-json.js';
import { type Answer, toolError } from '../../../mcp/request.js';
import { POOL_OPTIONS } from '../../../platform/http-connections.js';
import { messageOf } from '../../../platform/operator-error.js';
import { SecretMask } from '../../secret-mask.js';
import { type Call, type TransportFailure, unsentFailure } from '../../upstream.js';
import type { DocumentRoute, Operation, SecurityScheme } from '../operation.js';
import { BadArgument, createArgumentCheck } from './arguments.js';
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

/** Calls the operations of one document. Load it with `import()`: it brings in undici, Ajv and RE2. */
export function createOperationCaller({
  config,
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
  const mask = new SecretMask(
    findCredentials(
      keys.map((key) => ['key', key]),
      config.ownSecrets,
    ),
  );
  const pool = new Pool(base.origin, POOL_OPTIONS);

  async function call(
    operation: Operation,
    definition: RawJSON,
    { name, request, access }: Call,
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
    const mayCallUnasked = access?.mayCallUnasked ?? (() => false);
    const sent = await sendRequest({ pool, base, routes: api.routes, mayCallUnasked }, built, cancellation);
    const uri = `gatehouse://answers/${encodeURIComponent(config.name)}/${encodeURIComponent(name)}`;
    const outcome =
      'kind' in sent ? sent : await renderAnswer(sent, { maxAnswerBytes: config.maxAnswerBytes, mask, uri });
    if (cancellation.cancelled) return { kind: 'cancelled' };
    return outcome.kind === 'lost' ? { ...outcome, reason: mask.hide(outcome.reason) } : outcome;
  }

  return { call, close: () => pool.destroy() };
}
