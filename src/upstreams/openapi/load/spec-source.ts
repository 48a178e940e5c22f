// The readers of an OpenAPI document, from a file or from a URL.

import { once } from 'node:events';
import { readFile, stat } from 'node:fs/promises';
import type { OpenAPIServerConfig } from '../../../config/config.js';
import { explainUnreadable } from '../../../config/file/text.js';
import { describeConnectError } from '../../../platform/connect-errors.js';
import { type HTTPClient, type HTTPRequest, withHTTPClient } from '../../../platform/http-client.js';
import type { HTTPResponse } from '../../../platform/http-response.js';
import { messageOf } from '../../../platform/operator-error.js';
import { quote } from '../../../platform/text.js';
import type { Credentials } from '../../http/endpoint.js';
import { DocumentFault, MAX_DOCUMENT_BYTES } from './loader-messages.js';

export interface Spec {
  readonly bytes: Buffer;
  /** Tells this version from the next without reading it again. */
  readonly validator: string | undefined;
}

/** Gives undefined if the document is still the one that `validator` came with. Rejects with the cause and the fix. */
type ReadSpec = (validator: string | undefined, signal: AbortSignal) => Promise<Spec | undefined>;

const TOO_LARGE = `is larger than ${MAX_DOCUMENT_BYTES / 2 ** 20} MiB; split it, or remove what is not needed`;

export function createFileReader(path: string): ReadSpec {
  const explain = (error: unknown): never => {
    throw new Error(explainUnreadable(error));
  };
  let lastSeen: string | undefined;
  return async (known) => {
    const stats = await stat(path).catch(explain);
    // Reading a pipe or a device might never end.
    if (!stats.isFile()) throw new Error('is not a file; name one');
    if (stats.size > MAX_DOCUMENT_BYTES) throw new Error(TOO_LARGE);
    const validator = `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
    // A save may take several writes, so a changed file must stay the same from one poll to the next.
    const isStable = known === undefined || validator === lastSeen;
    lastSeen = validator;
    if (validator === known || !isStable) return undefined;
    return { bytes: await readFile(path).catch(explain), validator };
  };
}

const MAX_REDIRECTS = 5;

/** The client is bound to the spec's origin, so neither a redirect nor a header can leave it. */
export function createURLReader(
  address: string,
  config: OpenAPIServerConfig,
  oauth: Credentials | undefined,
): ReadSpec {
  const { origin } = new URL(address);
  const isOnAPIOrigin = new URL(config.baseUrl ?? address).origin === origin;
  /** A document that refuses every token must not cost a new one at each poll. */
  let mayRenew = true;

  async function get(
    client: HTTPClient,
    path: string,
    headers: HTTPRequest['headers'],
  ): Promise<HTTPResponse> {
    if (!oauth || !isOnAPIOrigin) return client.send({ method: 'GET', path, headers });
    const authorization = await oauth.authorization().catch(explainMissingToken);
    const response = await client.send({ method: 'GET', path, headers: { ...headers, authorization } });
    if (response.statusCode === 200 || response.statusCode === 304) mayRenew = true;
    if (response.statusCode !== 401 || !mayRenew) return response;
    await response.dump();
    await oauth.renew(authorization).catch(explainMissingToken);
    mayRenew = false;
    return get(client, path, headers);
  }

  async function fetchSpec(client: HTTPClient, validator: string | undefined): Promise<Spec | undefined> {
    const headers = {
      ...(isOnAPIOrigin && config.headers),
      accept: 'application/json, application/yaml;q=0.9, */*;q=0.5',
      ...JSON.parse(validator ?? '{}'),
    };
    let url = new URL(address);
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await get(client, url.pathname + url.search, headers);
      const {
        statusCode: status,
        headers: { location },
      } = response;
      if (status === 200) return readSpec(response);
      await response.dump();
      if (status === 304 && validator) return undefined;
      const next = status < 400 && typeof location === 'string' ? URL.parse(location, url.href) : null;
      if (!next) throw new DocumentFault(`answered HTTP ${status}; ${adviseOn(status, isOnAPIOrigin)}`);
      if (next.origin !== origin)
        throw new DocumentFault(
          `redirects to another origin (${quote(next.origin, 200)}); if you trust that, give its URL as "spec"`,
        );
      url = next;
    }
    throw new DocumentFault(`redirects more than ${MAX_REDIRECTS} times; give the final URL as "spec"`);
  }

  return async (validator, signal) => {
    try {
      // The signal does not end a request for a token, which calls may share.
      return await Promise.race([
        withHTTPClient(origin, { signal }, (client) => fetchSpec(client, validator)),
        once(signal, 'abort').then(() => Promise.reject(signal.reason)),
      ]);
    } catch (error) {
      if (error instanceof DocumentFault) throw error;
      const why = signal.aborted ? signal.reason : describeConnectError(error);
      throw new Error(`cannot be fetched (${why}); check "spec", and that the service is running`);
    }
  };
}

function explainMissingToken(error: unknown): never {
  throw new DocumentFault(`cannot be fetched, because ${messageOf(error)}`);
}

async function readSpec(response: HTTPResponse): Promise<Spec> {
  const { headers } = response;
  if (Number(headers['content-length']) > MAX_DOCUMENT_BYTES) throw new DocumentFault(TOO_LARGE);
  const { bytes, isCut } = await response.readCapped(MAX_DOCUMENT_BYTES);
  if (isCut) throw new DocumentFault(TOO_LARGE);
  const { etag, 'last-modified': modified } = headers;
  const condition = etag ? { 'if-none-match': etag } : modified && { 'if-modified-since': modified };
  return { bytes, validator: condition ? JSON.stringify(condition) : undefined };
}

function adviseOn(status: number, isOnAPIOrigin: boolean): string {
  if (status !== 401 && status !== 403) return 'check "spec", and that the service is running';
  return isOnAPIOrigin
    ? 'put what it asks for under "headers", since "credentials" apply only once the document is read'
    : '"headers" go only to the origin of "baseUrl", so save the document and give the file as "spec"';
}
