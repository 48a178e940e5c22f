// Splits valid JSON text into tokens, each as it was spelled.
import type { RawJSON } from './raw-json.js';

/** Yields each string, number, literal, bracket, comma and colon, and leaves out the white space between them. */
export function* readTokens(raw: RawJSON): Generator<string> {
  // A string is matched by its opening quote alone. A pattern for all of it overflows the stack on millions of escapes.
  const next = /["{}[\],:]|[^\s"{}[\],:]+/g;
  for (let found = next.exec(raw); found; found = next.exec(raw)) {
    if (found[0] === '"') {
      let end = next.lastIndex;
      while (end < raw.length && raw[end] !== '"') end += raw[end] === '\\' ? 2 : 1;
      next.lastIndex = end + 1;
    }
    yield raw.slice(found.index, next.lastIndex);
  }
}
