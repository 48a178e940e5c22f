import type { ReadonlyMembers } from '../../../mcp/raw-json.js';
import { quote } from '../../../platform/text.js';
import type { Operation } from '../operation.js';
import { BadArgument } from './bad-argument.js';
import { encode, writeInline } from './write-value.js';

export interface Route extends Pick<Operation, 'method' | 'path'> {
  readonly templates: readonly string[];
}

const PLACEHOLDER = /\{([^{}]+)\}/g;
/** Some servers drop spaces, or everything from a semicolon on, before they resolve dots. */
const DOT_SEGMENT = /^\s*\.\.?\s*(?:[;?#]|$)/;
/** A proxy, a server and a framework may each decode once. */
const DECODINGS = 4;

/**
 * The operation's path with its values filled in. A slash in a value is sent as `%2F`, as file paths need. Many
 * servers decode that before they route, so the path must mean this operation when it is read their way too.
 */
export function buildPath(operation: Operation, args: ReadonlyMembers, routes: readonly Route[]): string {
  const templates = operation.path.split('/');
  const segments = templates.map((template) => fillSegment(template, operation, args));
  const pieces = segments.map(({ text }) => readLoosely(text));
  const decoded = pieces.flat().filter(Boolean);
  let at = 0;
  for (const [index, { field }] of segments.entries()) {
    const own = (pieces[index] ?? []).filter(Boolean);
    if (field !== undefined) {
      if (own.every((piece) => piece.trim() === '')) throw new BadArgument(`${field} must not be empty`);
      if (own.some((piece) => DOT_SEGMENT.test(piece)))
        throw new BadArgument(`${field} is part of the path, so it must have no "." or ".." segment`);
      if (own.some((piece) => /\p{Cc}/u.test(piece.replace(/[\x80-\x9f]/g, ''))))
        throw new BadArgument(`${field} is part of the path, so it must have no control character`);
      const rival = routes.find((route) => isRival(route, operation, decoded, at, own.length > 1));
      if (rival)
        throw new BadArgument(
          rival.path === operation.path
            ? `${field} must have no slash, since the rest would be read as the next part of the path`
            : `${field} would make the path that of another operation, ${rival.method} ${rival.path}`,
        );
    }
    at += own.length;
  }
  return segments.map(({ text }) => text).join('/');
}

/** Split once, since each call is compared with every route. */
export function toRoute({ method, path }: Pick<Operation, 'method' | 'path'>): Route {
  return { method, path, templates: path.split('/').filter(Boolean) };
}

/** Whether a path that the API itself gave stays where it seems to, however it is decoded. */
export function hasDotSegment(path: string): boolean {
  return readLoosely(path).some((piece) => DOT_SEGMENT.test(piece));
}

function fillSegment(template: string, { parameters }: Operation, args: ReadonlyMembers) {
  const fields: string[] = [];
  const parts = template.split(PLACEHOLDER).map((part, index) => {
    if (index % 2 === 0) return part.replace(/[^\w\-.~!$&'()*+,;=:@%]+/gu, encode);
    const parameter = parameters.find((each) => each.in === 'path' && each.name === part);
    const field = quote(parameter?.argument ?? part);
    const value = parameter && args.get(parameter.argument);
    if (!parameter || value === undefined || value === 'null') throw new BadArgument(`${field} is required`);
    fields.push(field);
    const written = writeInline(parameter, value, encode);
    if (written === '') throw new BadArgument(`${field} must not be empty`);
    return written;
  });
  return { text: parts.join(''), field: fields.length > 0 ? fields.join(' or ') : undefined };
}

/** The segments that the most forgiving server would see. */
function readLoosely(text: string): string[] {
  let decoded = text;
  for (let round = 0; round < DECODINGS && decoded.includes('%'); round++)
    decoded = decoded.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
      Buffer.from(run.replaceAll('%', ''), 'hex').toString(),
    );
  return decoded.normalize('NFKC').split(/[/\\]/);
}

/** Whether a router could prefer this route because of the value that starts at segment `at`. */
function isRival(
  route: Route,
  operation: Operation,
  decoded: readonly string[],
  at: number,
  hasSlash: boolean,
): boolean {
  if (route.method !== operation.method) return false;
  const { templates } = route;
  const isOpen = (template: string | undefined): boolean => template?.includes('{') ?? false;
  // A last parameter may take the rest of the path, as a file's does.
  const mayTakeRest = hasSlash && isOpen(templates.at(-1));
  if (mayTakeRest ? templates.length > decoded.length : templates.length !== decoded.length) return false;
  if (!templates.every((each, index) => isOpen(each) || each.toLowerCase() === decoded[index]?.toLowerCase()))
    return false;
  // Routers prefer the route whose fixed segment comes first.
  const own = operation.path.split('/').filter(Boolean);
  if (own.slice(0, at).some((each, index) => !isOpen(each) && isOpen(templates[index]))) return false;
  return hasSlash
    ? templates.length > at + 1
    : route.path !== operation.path && at < templates.length && !isOpen(templates[at]);
}
