// One request to an authorization server, and the fields of its answer in whichever form they come.
import { isRecord } from '../../../mcp/raw-json.js';
import type { Fetch } from '../../../platform/guarded-fetch.js';

export interface OAuthAnswer {
  readonly status: number;
  readonly isOK: boolean;
  readonly text: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

interface Post {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

const MAX_REDIRECTS = 3;

/** Redirects are followed within the origin only, because a request may carry a secret. */
export async function sendOAuthRequest(
  fetch: Fetch,
  address: string | URL,
  post?: Post,
): Promise<OAuthAnswer> {
  const headers = { accept: 'application/json', ...post?.headers };
  const followed = post ? [307, 308] : [301, 302, 303, 307, 308];
  for (let url = new URL(address), redirects = 0; ; redirects++) {
    const response = await fetch(url, { method: post ? 'POST' : 'GET', headers, body: post?.body });
    const { status, ok: isOK } = response;
    const next = followed.includes(status) && URL.parse(response.headers.get('location') ?? '', url.href);
    if (!next || next.origin !== url.origin || redirects === MAX_REDIRECTS) {
      const text = await response.text();
      return { status, isOK, text, fields: readFields(text) };
    }
    url = next;
  }
}

/** Servers write a field that has no value as `null` or `""`, and an id as a number. */
export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) || undefined : undefined;
}

export function textsOf(value: unknown): string[] | undefined {
  const texts = [value].flat().flatMap((item) => textOf(item) ?? []);
  return texts.length > 0 ? texts : undefined;
}

/** The content type is not consulted, since servers that send a form label it in many ways. */
function readFields(text: string): OAuthAnswer['fields'] {
  try {
    const parsed: unknown = JSON.parse(text);
    return isRecord(parsed) ? parsed : {};
  } catch {
    return Object.fromEntries(new URLSearchParams(text.trim()));
  }
}
