// This module sends the doctor's requests to the public URL.

import { type IncomingMessage, request as requestHTTP } from 'node:http';
import { request as requestHTTPS } from 'node:https';
import { isIP } from 'node:net';
import { tryParseObject } from '../../mcp/raw-json.js';
import { readCapped } from '../../platform/capped-body.js';

interface ProbeRequest {
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes it a POST of this JSON. */
  readonly body?: object;
}

export interface ProbeAnswer {
  readonly status: number;
  readonly challenge: string;
  readonly location: string | undefined;
  /** This is empty unless the body is a JSON object. */
  readonly json: Readonly<Record<string, unknown>>;
}

const PROBE_MS = 10_000;
const BODY_BYTES = 64 * 1024;

/** Sends one request to the public URL, bounded in time and size. Rejects if no whole answer comes. */
export async function probe(origin: string, request: ProbeRequest): Promise<ProbeAnswer> {
  const signal = AbortSignal.timeout(PROBE_MS);
  try {
    const response = await openProbe(origin, request, signal);
    const { location, 'www-authenticate': challenge = '' } = response.headers;
    return { status: response.statusCode ?? 0, challenge, location, json: await readObject(response) };
  } catch (error) {
    throw signal.aborted ? new Error(`no answer came within ${PROBE_MS / 1000} s`) : error;
  }
}

/**
 * Sends a request and follows no redirect, so a token goes nowhere but to `origin`. It uses node:http, which
 * can send any Host header with another name for TLS, or with none.
 */
export function openProbe(
  origin: string,
  { path, headers, body }: ProbeRequest,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const url = new URL(path, origin);
  const isAddress = url.hostname.startsWith('[') || isIP(url.hostname) !== 0;
  const options = {
    method: body ? 'POST' : 'GET',
    headers: {
      'user-agent': 'gatehouse-doctor',
      accept: 'application/json, text/event-stream',
      ...(body && { 'content-type': 'application/json' }),
      ...headers,
    },
    // Node would take the name for TLS from the Host header, and one check sends a foreign one.
    servername: isAddress ? '' : url.hostname,
    agent: false,
    signal,
  };
  return new Promise((resolve, reject) => {
    (url.protocol === 'https:' ? requestHTTPS : requestHTTP)(url, options, resolve)
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

async function readObject(response: IncomingMessage): Promise<Record<string, unknown>> {
  const { bytes, isCut } = await readCapped(response, BODY_BYTES);
  return isCut ? {} : (tryParseObject(bytes.toString()) ?? {});
}
