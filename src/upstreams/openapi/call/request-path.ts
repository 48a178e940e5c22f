// The path of a request. No argument may turn it into the path of another operation.
import type { ReadonlyMembers } from '../../../mcp/raw-json.js';
import { quote } from '../../../platform/text.js';
import type { Operation } from '../operation.js';
import { BadArgument } from './arguments.js';
import { findRival, type Route } from './routes.js';
import { encode, writeInline } from './serialization.js';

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
      const rival = findRival(routes, operation, decoded, { index, at, count: own.length });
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
export function readLoosely(text: string): string[] {
  let decoded = text;
  for (let round = 0; round < DECODINGS && decoded.includes('%'); round++)
    decoded = decoded.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
      Buffer.from(run.replaceAll('%', ''), 'hex').toString(),
    );
  return decoded.normalize('NFKC').split(/[/\\]/);
}
