// What the audit trail keeps of a call's arguments and result.
import { isRecord, type RawJSON, type ReadonlyMembers } from '../mcp/raw-json.js';
import { splitArray } from '../mcp/scan-json.js';
import { hideSecrets } from '../platform/text.js';
import { hideWebhookURLs, maskBody, maskResult } from './masking.js';

interface Bodies {
  readonly arguments: string | null;
  readonly result: string | null;
}

interface Keeping {
  readonly maxBytes: number;
  /** The secrets in the server's config, which one of its tools may give out. */
  readonly credentials: readonly string[];
}

export const NO_BODIES: Bodies = { arguments: null, result: null };

/** What the audit trail may keep of a tool call: masked, then cut. Free text cannot be masked, so only its type and size. */
export function keepBodies(
  definitions: readonly RawJSON[],
  args: RawJSON | undefined,
  result: ReadonlyMembers | undefined,
  { maxBytes, credentials }: Keeping,
): Bodies {
  const keep = (text: string): string => cut(hideCredentials(hideWebhookURLs(text), credentials), maxBytes);
  const masked = maskBody(definitions, 'inputSchema', args ?? '{}');
  if (masked === undefined) return NO_BODIES;
  if (!result) return { arguments: keep(masked), result: null };

  const structured = result.get('structuredContent');
  const kept =
    structured === undefined
      ? ''
      : `,"structuredContent":${maskResult(definitions, args ?? '{}', structured)}`;
  const content = JSON.stringify(describeContent(result.get('content')));
  return { arguments: keep(masked), result: keep(`{"content":${content}${kept}}`) };
}

function hideCredentials(json: string, credentials: readonly string[]): string {
  return hideSecrets(
    json,
    credentials.map((secret) => JSON.stringify(secret).slice(1, -1)),
  );
}

function describeContent(content: RawJSON | undefined): { type: string; bytes: number }[] {
  return (content?.[0] === '[' ? splitArray(content) : []).map((raw) => {
    const block = JSON.parse(raw);
    const type =
      isRecord(block) && typeof block.type === 'string' && /^\w{1,32}$/.test(block.type)
        ? block.type
        : 'unknown';
    return { type, bytes: Buffer.byteLength(raw) };
  });
}

function cut(text: string, maxBytes: number): string {
  const size = Buffer.byteLength(text);
  if (size <= maxBytes) return text;
  return `${Buffer.from(text.slice(0, maxBytes)).toString('utf8', 0, maxBytes)}… (cut from ${size} bytes)`;
}
