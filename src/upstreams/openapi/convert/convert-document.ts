import type { Converted, ConvertOptions } from '../operation.js';

/** Turns an OpenAPI 3.x document into tools. */
export function convertDocument(_document: unknown, _options: ConvertOptions = {}): Converted {
  throw new Error('OpenAPI documents cannot be converted yet.');
}
