// The choice of media type for a request body, and the types that a response may have.
import { quote } from '../../../platform/text.js';
import type { BodyKind } from '../operation.js';
import { asNode, type Node, type References } from './references.js';

export interface ChosenMedia {
  readonly kind: BodyKind;
  readonly mediaType: string;
  /** The document's media type object. */
  readonly media: Node;
  readonly fileTypes?: readonly string[];
}

const MEDIA_TYPE = /^[\w.+*-]+\/[\w.+*-]+\s*(;[ -~]*)?$/;
const JSON_TYPE = /^[^/]+\/([^;]*\+)?json\s*(;|$)/i;
const TEXT_TYPE = /^text\/|[/+](xml|(x-)?yaml|x-ndjson|jsonl|graphql|sql|javascript|toml|jwt)\s*(;|$)/i;
const PREFERENCE: readonly BodyKind[] = ['json', 'form', 'multipart', 'text', 'binary'];

/** The form of a request body that a model writes best. Nothing, if the body has no content. */
export function chooseMedia(content: unknown, references: References): ChosenMedia | undefined {
  const offered = Object.entries(asNode(content));
  const [first] = offered;
  if (!first) return undefined;
  const choices = offered
    .filter(([type]) => MEDIA_TYPE.test(type))
    .map(([type, media]) => ({ declared: type, ...classify(type, asNode(media), references) }));
  const rank = ({ kind, mediaType, media }: ChosenMedia) => {
    // Only a multipart body can carry a file.
    if (kind === 'multipart' && hasFile(media, references)) return -1;
    return PREFERENCE.indexOf(kind) + (mediaType.includes('+') ? 0.5 : 0);
  };
  const [best] = choices.sort((a, b) => rank(a) - rank(b));
  if (!best) throw new Error(`its body has the type ${quote(first[0])}, which is not a media type`);
  const binary = choices.filter(({ kind }) => kind === 'binary').map(({ declared }) => declared);
  const fileTypes = best.kind === 'binary' && !JSON_TYPE.test(best.mediaType) && findFileTypes(binary);
  return { ...best, ...(fileTypes && { fileTypes }) };
}

/** Returns the types and ranges without their parameters, unless they leave no choice. */
export function findFileTypes(declared: readonly string[]): string[] | undefined {
  const valid = declared.map((type) => type.trim().toLowerCase()).filter((type) => MEDIA_TYPE.test(type));
  const types = [...new Set(valid.map((type) => type.replace(/\s*;.*/, '')))];
  return types.length > 1 || types[0]?.includes('*') ? types : undefined;
}

/** The media types of the successful responses, JSON first. */
export function readAccepted(responses: unknown, references: References): string[] {
  const all = Object.entries(asNode(responses));
  const successes = all.filter(([status]) => status.startsWith('2'));
  const relevant = successes.length > 0 ? successes : all.filter(([status]) => status === 'default');
  const types = relevant.flatMap(([, response]) => {
    try {
      return Object.keys(asNode(references.follow(response, 'a response').content));
    } catch {
      // The request can be made without knowing what comes back.
      return [];
    }
  });
  const valid = [...new Set(types)].filter((type) => MEDIA_TYPE.test(type));
  return valid.sort((a, b) => Number(JSON_TYPE.test(b)) - Number(JSON_TYPE.test(a)));
}

function classify(type: string, media: Node, references: References): ChosenMedia {
  const schema = look(media.schema, references);
  const as = (kind: BodyKind, mediaType = type) => ({ kind, mediaType, media });
  const isBytes = schema.format === 'binary' || schema.type === 'file';
  if (JSON_TYPE.test(type)) {
    const mediaType = type.includes('*') ? 'application/json' : type;
    return isBytes ? as('binary', mediaType) : as('json', mediaType);
  }
  if (/^application\/x-www-form-urlencoded/i.test(type))
    return as(schema.type === 'string' ? 'text' : 'form');
  if (/^multipart\/(form-data|\*)/i.test(type)) return as('multipart', 'multipart/form-data');
  if (/^(\*|application)\/\*/.test(type) && !isBytes && Object.keys(schema).length > 0)
    return schema.type === 'string' ? as('text', 'text/plain') : as('json', 'application/json');
  if (TEXT_TYPE.test(type)) return as('text', type.includes('*') ? 'text/plain' : type);
  return as('binary', type.includes('*') ? 'application/octet-stream' : type);
}

function hasFile(media: Node, references: References): boolean {
  return Object.values(asNode(look(media.schema, references).properties)).some((member) => {
    const schema = look(member, references);
    return [schema, look(schema.items, references)].some(
      ({ format, contentMediaType }) => format === 'binary' || contentMediaType !== undefined,
    );
  });
}

/** A fault is reported when the chosen schema is written; one in another must not matter. */
function look(schema: unknown, references: References): Node {
  try {
    return references.follow(schema, 'a schema');
  } catch {
    return {};
  }
}
