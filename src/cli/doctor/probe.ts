// This module sends the doctor's requests to the public URL.

import { tryParseObject } from '../../mcp/raw-json.js';
import { withHTTPClient } from '../../platform/http-client.js';
import type { HTTPResponse } from '../../platform/http-response.js';

interface ProbeRequest {
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes it a POST of this JSON. */
  readonly body?: object;
  /** The protocol to ask for, such as `websocket`. */
  readonly upgrade?: string;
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
    return await openProbe(origin, request, signal, readAnswer);
  } catch (error) {
    throw signal.aborted ? new Error(`no answer came within ${PROBE_MS / 1000} s`) : error;
  }
}

/** Sends a request, whose connection lasts as long as `read`. It follows no redirect, so a token stays at `origin`. */
export function openProbe<T>(
  origin: string,
  { path, headers: given, body, upgrade }: ProbeRequest,
  signal: AbortSignal,
  read: (response: HTTPResponse) => Promise<T>,
): Promise<T> {
  const headers = {
    'user-agent': 'gatehouse-doctor',
    accept: 'application/json, text/event-stream',
    ...(body && { 'content-type': 'application/json' }),
    ...given,
  };
  const request = { method: body ? 'POST' : 'GET', path, headers, body: JSON.stringify(body), upgrade };
  return withHTTPClient(origin, { signal }, (client) => client.send(request).then(read));
}

async function readAnswer(response: HTTPResponse): Promise<ProbeAnswer> {
  const { location, 'www-authenticate': challenge = '' } = response.headers;
  const { bytes, isCut } = await response.readCapped(BODY_BYTES);
  const json = (isCut ? undefined : tryParseObject(bytes.toString())) ?? {};
  return { status: response.statusCode, challenge: String(challenge), location: location?.toString(), json };
}
