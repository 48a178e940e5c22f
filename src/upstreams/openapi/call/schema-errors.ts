// The sentences that tell a caller why its arguments do not fit the schema.
import type { ErrorObject } from 'ajv';
import { quote } from '../../../platform/text.js';

const MAX_SHOWN = 8;
const MAX_LINE = 400;

/** Ajv's errors as a sentence for each field. */
export function describeErrors(errors: readonly ErrorObject[]): string {
  const lines = [...new Set(errors.slice(0, 100).map((error) => describe(error).slice(0, MAX_LINE)))];
  return lines.slice(0, MAX_SHOWN).join('; ') + (lines.length > MAX_SHOWN ? '; and more' : '');
}

function describe({ instancePath, keyword, params, message }: ErrorObject): string {
  const steps = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const field = (...more: string[]): string => {
    const path = [...steps, ...more];
    return path.length === 0 ? 'the arguments' : quote(path.join('.'), 200);
  };
  switch (keyword) {
    case 'required':
      return `${field(params.missingProperty)} is required`;
    case 'additionalProperties':
    case 'unevaluatedProperties':
      return `${field(params.additionalProperty ?? params.unevaluatedProperty)} is not a known field`;
    case 'enum':
      return `${field()} must be one of ${JSON.stringify(params.allowedValues)}`;
    case 'const':
      return `${field()} must be ${JSON.stringify(params.allowedValue)}`;
    case 'anyOf':
    case 'oneOf':
      return `${field()} must fit ${params.passingSchemas ? 'only ' : ''}one of the forms that its schema lists`;
    default:
      return `${field()} ${message}`;
  }
}
