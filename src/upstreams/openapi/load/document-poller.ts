// The poller, which reads an OpenAPI document and loads it when its content has changed.
import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { OpenAPIServerConfig } from '../../../config/config.js';
import { showSpec } from '../../../config/secrets.js';
import type { Clock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { Credentials } from '../../http/endpoint.js';
import type { LoadedDocument, LoadJob } from './loader-messages.js';
import { runLoader } from './loader-process.js';
import { createFileReader, createURLReader, type Spec } from './spec-source.js';

const SLICE_BYTES = 1024 * 1024;

export type PollResult =
  | { readonly kind: 'loaded'; readonly loaded: LoadedDocument; readonly digest: string }
  /** It is the document that was loaded last. */
  | { readonly kind: 'same' }
  /** A `faulty` one stays so until it changes. An `unread` one may be readable in a moment. */
  | { readonly kind: 'faulty' | 'unread'; readonly cause: string };

/** Returns a function that polls the document, and must not run twice at once. It parses only new content. */
export function createDocumentPoller(
  config: OpenAPIServerConfig,
  clock: Clock,
  closing: AbortSignal,
  oauth?: Credentials,
) {
  const { spec, include, exclude, baseUrl, startupTimeoutMs } = config;
  const read = 'file' in spec ? createFileReader(spec.file) : createURLReader(spec.url, config, oauth);
  const job: LoadJob = {
    label: showSpec(config),
    specURL: 'url' in spec ? spec.url.replace(/\?.*/, '') : undefined,
    configuredHeaders: Object.keys(config.headers),
    include,
    exclude,
    baseUrl,
  };
  let loadedDigest: string | undefined;
  let latest: { validator: string | undefined; digest: string; verdict: PollResult } | undefined;

  async function readInTime(): Promise<Spec | undefined> {
    const abort = new AbortController();
    const stop = () => abort.abort(`no whole answer within ${startupTimeoutMs / 1000} s`);
    const deadline = clock.after(startupTimeoutMs, stop);
    closing.addEventListener('abort', stop);
    try {
      return await read(latest?.validator, abort.signal);
    } catch (error) {
      throw new Error(`${job.label} ${messageOf(error)}`);
    } finally {
      deadline.stop();
      closing.removeEventListener('abort', stop);
    }
  }

  async function judge(bytes: Buffer, digest: string): Promise<PollResult> {
    if (digest === loadedDigest) return { kind: 'same' };
    if (digest === latest?.digest) return latest.verdict;
    const result = await runLoader(bytes, job, { clock, timeoutMs: startupTimeoutMs, signal: closing });
    if ('fault' in result) return { kind: 'faulty', cause: result.fault };
    loadedDigest = digest;
    return { kind: 'loaded', loaded: result.loaded, digest };
  }

  /** The promise never rejects. */
  return async function look(): Promise<PollResult> {
    try {
      const found = await readInTime();
      if (!found) return latest?.verdict ?? { kind: 'same' };
      const digest = await hashInSlices(found.bytes);
      const result = await judge(found.bytes, digest);
      const verdict: PollResult = result.kind === 'loaded' ? { kind: 'same' } : result;
      latest = { validator: found.validator, digest, verdict };
      return result;
    } catch (error) {
      return { kind: 'unread', cause: messageOf(error) };
    }
  };
}

/** Calls go on between the slices, and nothing is copied, as it would be for `subtle.digest`. */
async function hashInSlices(bytes: Buffer): Promise<string> {
  const hash = createHash('sha256');
  for (let from = 0; from < bytes.length; from += SLICE_BYTES) {
    hash.update(bytes.subarray(from, from + SLICE_BYTES));
    await setImmediate();
  }
  return hash.digest('hex');
}
