// This module shortens text that someone else wrote, so that it fits on one line of a page.
import { printable } from '../../platform/text.js';

/** Puts the text on one line, with an ellipsis where it was cut. */
export function abridge(text: string, maxLength: number): string {
  const line = printable(text.slice(0, maxLength * 10).replace(/\s+/g, ' '));
  // The cut can leave half a character, so the result is made printable again.
  return line.length > maxLength ? `${printable(line.slice(0, maxLength)).trimEnd()}…` : line;
}
