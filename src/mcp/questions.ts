// A question is a server's request to a client, such as an elicitation. This module checks that the client can take
// it.
import { isRecord, type RawJSON, readValue } from './raw-json.js';

/** Why a server's request cannot be put to a client. */
export type QuestionFault =
  | { readonly kind: 'malformed'; readonly reason: string }
  /** `required` is what the client would have to declare, in the shape of its capabilities. */
  | { readonly kind: 'unadvertised'; readonly reason: string; readonly required: object };

/** Nobody is prompted with a question that is malformed, or that their client did not say it takes. */
export function findQuestionFault(
  method: string,
  rawParams: RawJSON | undefined,
  capabilities: RawJSON,
): QuestionFault | undefined {
  const params = readValue(rawParams ?? '{}');
  if (!isRecord(params)) return malformed('its params are not an object');
  const declared = readValue(capabilities) as Record<string, unknown>;
  if (method === 'elicitation/create') return checkElicitation(params, declared.elicitation);
  if (method === 'sampling/createMessage') return checkSampling(params, declared.sampling);
  if (method === 'roots/list')
    return isRecord(declared.roots) ? undefined : unadvertised('roots', { roots: {} });
  return checkExtension(method, params, declared);
}

function checkElicitation(params: Record<string, unknown>, declared: unknown): QuestionFault | undefined {
  const { mode = 'form', message, url, requestedSchema: schema } = params;
  if (typeof message !== 'string') return malformed('it has no message');
  if (mode === 'url') {
    const protocol = typeof url === 'string' ? URL.parse(url)?.protocol : undefined;
    if (protocol !== 'https:' && protocol !== 'http:') return malformed('its URL is not http or https');
    return isRecord(declared) && isRecord(declared.url)
      ? undefined
      : unadvertised('URL elicitation', { elicitation: { url: {} } });
  }
  if (mode !== 'form') return malformed('its mode is neither "form" nor "url"');
  if (!isRecord(schema) || schema.type !== 'object' || !isRecord(schema.properties)) {
    return malformed('its requestedSchema does not describe an object');
  }
  // A capability that names no mode stands for forms.
  const takesForms = isRecord(declared) && (isRecord(declared.form) || declared.url === undefined);
  return takesForms ? undefined : unadvertised('form elicitation', { elicitation: { form: {} } });
}

function checkSampling(params: Record<string, unknown>, declared: unknown): QuestionFault | undefined {
  if (!Array.isArray(params.messages) || typeof params.maxTokens !== 'number') {
    return malformed('it needs messages and maxTokens');
  }
  if (!isRecord(declared)) return unadvertised('sampling', { sampling: {} });
  const usesTools = params.tools !== undefined || params.toolChoice !== undefined;
  return usesTools && !isRecord(declared.tools)
    ? unadvertised('sampling with tools', { sampling: { tools: {} } })
    : undefined;
}

/** `vendor/feature/verb` belongs to the extension `vendor/feature`, and its mode `vendor/x` to that one's setting `x`. */
function checkExtension(
  method: string,
  params: Record<string, unknown>,
  declared: Record<string, unknown>,
): QuestionFault | undefined {
  const [, extension, vendor] = /^(([^/]+)\/[^/]+)\/./.exec(method) ?? [];
  if (extension === undefined) return malformed('its method is not one that a client serves');
  const settings = [declared.extensions, declared.experimental]
    .map((all) => isRecord(all) && all[extension])
    .find(isRecord);
  const mode =
    typeof params.mode === 'string' && params.mode.startsWith(`${vendor}/`)
      ? params.mode.slice(`${vendor}/`.length)
      : undefined;
  if (settings && (mode === undefined || Object.hasOwn(settings, mode))) return undefined;
  return unadvertised(`the extension ${extension.slice(0, 64)}`, {
    extensions: { [extension]: mode ? { [mode]: {} } : {} },
  });
}

function malformed(why: string): QuestionFault {
  return { kind: 'malformed', reason: `the question is malformed: ${why}` };
}

function unadvertised(what: string, required: object): QuestionFault {
  return { kind: 'unadvertised', reason: `the client does not support ${what}`, required };
}
