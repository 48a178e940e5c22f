// This module calls a tool for the try-out form, and reduces the answer to what a page may show.

import { match } from 'ts-pattern';
import { openTryOutGrant } from '../../../admin/grants.js';
import { listVisibleHeldCalls } from '../../../admin/held-calls.js';
import { hasSecrets, maskResult } from '../../../audit/masking.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import type { Cancellation } from '../../../mcp/cancellation.js';
import { MODERN_VERSION } from '../../../mcp/protocol.js';
import { isRawObject, type RawJSON, type ReadonlyMembers, readString } from '../../../mcp/raw-json.js';
import { Refusal } from '../../../mcp/refusal.js';
import { type Answer, errorCodeOf, type MCPRequest } from '../../../mcp/request.js';
import { splitArray, splitObject } from '../../../mcp/scan-json.js';
import { showJSON } from '../../../mcp/show-json.js';
import type { PageContext } from '../../context.js';

/** This is what a page may show of a call's answer. */
export interface TryOutResult {
  readonly outcome: 'ok' | 'error' | 'held';
  readonly headline: string;
  readonly parts: readonly { readonly label: string; readonly text?: string | undefined }[];
  readonly heldCallID?: string | undefined;
}

const CLIENT = { version: MODERN_VERSION, capabilities: '{}', info: undefined };

/** These are the codes of the gateway's own tool errors. Any other first word may be a secret that a server repeats. */
const OWN_CODE =
  /^(denied|unavailable|timeout|sign_in_required|unsupported|daemon_outdated|too_large|bad_reply):/;

/** Calls a tool as any client does, so that the grant, the features, ask rules, pins and the audit all apply. */
export async function tryOut(
  { services, gateway, catalog }: PageContext,
  session: SessionUser,
  tool: CatalogEntry,
  args: RawJSON,
  cancellation: Cancellation,
): Promise<TryOutResult> {
  const grant = await openTryOutGrant(services, session.userID);
  const request = buildRequest(tool, args, cancellation);
  let answer: Answer;
  try {
    answer = (await gateway.route('tools/call')?.(grant, request)) ?? { kind: 'cancelled' };
  } catch (error) {
    // A client would get this refusal, such as the grant's rate limit, as an HTTP status.
    if (!(error instanceof Refusal)) throw error;
    await gateway.recordRefusal(grant, request, error.message);
    return { outcome: 'error', headline: error.message, parts: [] };
  }

  // The call may have met a newer definition, which marks other fields as secret.
  const schemas = [...tool.schemas, ...(catalog.findTool(tool.exposedName, grant)?.schemas ?? [])];
  const text = answer.kind === 'complete' ? (readBlocks(answer.result)[0]?.text ?? '') : '';
  // A server can write this code too, so the link is built from a call that is really held.
  const waiting = text.startsWith('approval_required:') ? await listVisibleHeldCalls(services, session) : [];
  const held = waiting.find(({ id, grantID }) => grantID === grant.id && text.includes(`/asks/${id}`));
  if (!held) return describeAnswer(answer, tool.source.upstream.returnsUsersOwnData ? [] : schemas, args);
  const headline = 'This call is held. Approve it, then run it again with the same arguments.';
  return { outcome: 'held', headline, parts: [], heldCallID: held.id };
}

function buildRequest(tool: CatalogEntry, args: RawJSON, cancellation: Cancellation): MCPRequest {
  return {
    method: 'tools/call',
    params: new Map([
      ['name', JSON.stringify(tool.exposedName)],
      ['arguments', args],
    ]),
    meta: new Map(),
    client: CLIENT,
    onProgress: undefined,
    logLevel: undefined,
    notify() {},
    cancellation,
  };
}

function describeAnswer(answer: Answer, schemas: readonly RawJSON[], args: RawJSON): TryOutResult {
  const fail = (headline: string, parts: TryOutResult['parts'] = []): TryOutResult => ({
    outcome: 'error',
    headline,
    parts,
  });
  return match(answer)
    .with({ kind: 'complete' }, ({ result }) => describeResult(result, schemas, args))
    .with({ kind: 'error' }, (failed) =>
      hasSecrets(schemas)
        ? fail('The call failed.', [{ label: `Error ${Number(errorCodeOf(failed))}` }])
        : fail('The call failed.', [{ label: 'Error', text: showJSON(failed.error) }]),
    )
    .with({ kind: 'input_required' }, () =>
      fail('The tool asks a question, which this form cannot answer. Call it from a client.'),
    )
    .with({ kind: 'cancelled' }, () => fail('The call was cancelled. It may or may not have run.'))
    .exhaustive();
}

function describeResult(result: ReadonlyMembers, schemas: readonly RawJSON[], args: RawJSON): TryOutResult {
  const isSecret = hasSecrets(schemas);
  const blocks = readBlocks(result);
  const parts: TryOutResult['parts'][number][] = blocks.map(({ type, text, bytes }) =>
    text === undefined || isSecret ? { label: `${type}, ${bytes} bytes, not shown` } : { label: type, text },
  );
  const structured = result.get('structuredContent');
  if (structured !== undefined) {
    const masked = maskResult(schemas, args, structured);
    parts.push(
      masked === undefined
        ? { label: 'Structured result, not shown because its secrets cannot be told apart' }
        : { label: 'Structured result', text: showJSON(masked) },
    );
  }
  if (result.get('isError') !== 'true') return { outcome: 'ok', headline: 'The tool answered.', parts };
  const code = OWN_CODE.exec(blocks[0]?.text ?? '')?.[1];
  return { outcome: 'error', headline: `The call failed${code ? ` (${code})` : ''}.`, parts };
}

const BLOCK_TYPES: ReadonlyMap<string | undefined, string> = new Map([
  ['text', 'Text'],
  ['image', 'Image'],
  ['audio', 'Audio'],
  ['resource', 'Resource'],
  ['resource_link', 'Link to a resource'],
]);

function readBlocks(result: ReadonlyMembers): { type: string; text: string | undefined; bytes: number }[] {
  const content = result.get('content');
  return (content?.[0] === '[' ? splitArray(content) : []).filter(isRawObject).map((raw) => {
    const block = splitObject(raw);
    const text = readString(block.get('text'));
    const type = BLOCK_TYPES.get(readString(block.get('type'))) ?? 'Other content';
    return { type, text, bytes: Buffer.byteLength(text ?? raw) };
  });
}
