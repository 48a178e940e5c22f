// Checks the arguments of search mode's own tools.
import { isRawObject, type Members, type ReadonlyMembers, readString } from '../../mcp/raw-json.js';
import { type Answer, toolError } from '../../mcp/request.js';
import { splitObject } from '../../mcp/scan-json.js';
import { quote } from '../../platform/text.js';

export function refuseArguments(message: string): Answer {
  return toolError('invalid_arguments', message);
}

/** The arguments of one of search mode's tools, less those that are null. Any other key is refused, "Name" too. */
export function readArguments(
  params: ReadonlyMembers,
  keys: readonly string[],
  advice = '',
): Members | Answer {
  const raw = params.get('arguments') ?? '{}';
  if (!isRawObject(raw)) return refuseArguments('"arguments" must be an object.');
  const given = splitObject(raw);
  for (const [key, value] of given) {
    if (!keys.includes(key)) {
      const known = keys.map((name) => `"${name}"`).join(' and ');
      return refuseArguments(`${quote(key)} is not an argument of this tool, which takes ${known}.${advice}`);
    }
    if (value === 'null') given.delete(key);
  }
  return given;
}

export function readToolName(given: ReadonlyMembers): string | Answer {
  return readString(given.get('name')) ?? refuseArguments('"name" must be a name that search_tools gave.');
}

/**
 * The params that a direct call of the tool in a `call_tool` would have had. It is unwrapped once, so the name
 * is always a server's tool, even if that is called `call_tool`. The arguments stay as they were spelled.
 */
export function unwrapCall(params: ReadonlyMembers): Members | Answer {
  const given = readArguments(
    params,
    ['name', 'arguments'],
    ' Put the called tool\'s own inside "arguments".',
  );
  if ('kind' in given) return given;
  const name = readToolName(given);
  if (typeof name !== 'string') return name;
  const args = given.get('arguments') ?? '{}';
  if (!isRawObject(args)) return refuseArguments('"arguments" must be an object, and not JSON in a string.');
  return new Map(params).set('name', JSON.stringify(name)).set('arguments', args);
}
