// Validation of the arguments of atc's tools.
import { match } from 'ts-pattern';
import { isRecord, type RawJSON, readValue } from '../../mcp/raw-json.js';
import { quote } from '../../platform/text.js';
import type { Arguments, AtcTool, Input } from './tools/tool.js';

type ArgumentsResult =
  | { readonly kind: 'valid'; readonly args: Arguments }
  | { readonly kind: 'invalid'; readonly problem: string };

/**
 * Checks a call's arguments against the tool's inputs, and leaves out those at their idle value. An unknown
 * one is refused: the daemon would either drop it in silence or obey a param that we do not offer.
 */
export function readArguments(tool: AtcTool, raw: RawJSON | undefined): ArgumentsResult {
  const given = readValue(raw) ?? {};
  if (!isRecord(given)) return invalid('arguments must be an object');
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(tool.inputs, name));
  if (unknown !== undefined) return invalid(`${quote(unknown)} is not an argument of this tool`);

  const args: Record<string, unknown> = {};
  for (const [name, input] of Object.entries(tool.inputs)) {
    const value = given[name];
    if (value === undefined) {
      if (input.required) return invalid(`${name} is required`);
      continue;
    }
    const rule = findBrokenRule(input, value);
    if (rule !== undefined) return invalid(`${name} must ${rule}`);
    if (value !== input.idle) args[name] = value;
  }
  return { kind: 'valid', args };
}

function findBrokenRule({ schema, check }: Input, value: unknown): string | undefined {
  return match(schema)
    .with({ type: 'boolean' }, () => (typeof value === 'boolean' ? undefined : 'be true or false'))
    .with({ type: 'integer' }, ({ minimum, maximum }) => {
      const fits =
        typeof value === 'number' && Number.isInteger(value) && value >= minimum && value <= maximum;
      return fits ? undefined : `be a whole number from ${minimum} to ${maximum}`;
    })
    .with({ type: 'string' }, ({ minLength, maxLength }) => {
      if (typeof value !== 'string') return 'be a string';
      if (minLength && value === '') return 'not be empty';
      if (maxLength && value.length > maxLength) return `have at most ${maxLength} characters`;
      return check && !check.pattern.test(value) ? check.rule : undefined;
    })
    .exhaustive();
}

function invalid(problem: string): ArgumentsResult {
  return { kind: 'invalid', problem };
}
