// Splits a shell command into its words, provided that a shell would run it as one simple command.
import parse from 'shell-quote/parse.js';

const MAX_LENGTH = 16 * 1024;

const CONTROL = /(?!\t)[\p{Cc}\p{Zl}\p{Zp}]/u;

// The parser reports operators and comments. It passes over a substitution, an open quote and a history
// expansion, and over the backslashes that fish reads as escapes inside single quotes.
const LITERAL = /^(?:[^'"\\$`!]|\\.|'(?:[^'\\]|\\[^'\\])*'|"(?:[^"\\$`!]|\\.)*")*$/;

/** Returns nothing if the command has an operator, substitution, redirection, assignment, comment or line break. */
export function trySplitCommand(command: string): string[] | undefined {
  if (command.length > MAX_LENGTH || CONTROL.test(command) || !LITERAL.test(command)) return undefined;
  const words: string[] = [];
  for (const token of parse(command)) {
    if (typeof token === 'string') words.push(token);
    // No other word has a NUL, so a pattern that the shell expands never equals its quoted spelling.
    else if ('pattern' in token) words.push(`\0${token.pattern}`);
    else return undefined;
  }
  return words[0] === undefined || words[0].includes('=') ? undefined : words;
}
