// The detection of misspelt names and globs.
import { distance } from 'fastest-levenshtein';
import { matchesGlob } from './glob.js';

/** Longer text is no name that a person typed, and comparing it would be slow. */
const MAX_LENGTH = 128;
/** With fewer letters than this, a changed glob would match almost anything. */
const MIN_LETTERS = 4;
const SEPARATORS = /[^\p{L}\p{N}*?]+/gu;

/** The closest candidate that differs only in case, in separators or by a slip or two. */
export function findLikelySpelling(word: string, candidates: readonly string[]): string | undefined {
  const typed = fold(word);
  const tolerance = typed.length > 5 ? 2 : 1;
  return candidates
    .map((candidate) => ({ candidate, slips: countSlips(typed, fold(candidate)) }))
    .filter(({ slips }) => slips <= tolerance)
    .sort((a, b) => a.slips - b.slips)[0]?.candidate;
}

/**
 * Whether a glob was probably meant for one of these names. It may be misspelt, or start with a prefix that the
 * name does not have, such as a client's `mcp__gatehouse__` or the former name of a server.
 */
export function isNearMiss(glob: string, names: readonly string[]): boolean {
  if (glob.length > MAX_LENGTH) return false;
  const candidates = names.filter((name) => name.length <= MAX_LENGTH).map(fold);
  const typed = fold(glob);
  const hasWildcard = /[*?]/.test(typed);
  if (!hasWildcard && findLikelySpelling(typed, candidates) !== undefined) return true;
  const tails = [...glob.matchAll(SEPARATORS)].map(({ index }) => fold(glob.slice(index)));
  const guesses = [
    ...(hasWildcard ? [typed, ...listSlips(typed)] : []),
    ...tails.filter((tail) => !/[*?]/.test(tail) || countLetters(tail) >= MIN_LETTERS - 1),
  ];
  return guesses.some((guess) => candidates.some((name) => matchesGlob(guess, name)));
}

function fold(word: string): string {
  return word.normalize('NFKC').toLowerCase().replace(SEPARATORS, '');
}

function countLetters(glob: string): number {
  return glob.replace(/[*?]/g, '').length;
}

// Two swapped letters are one slip of the fingers, but two edits.
function countSlips(typed: string, meant: string): number {
  const edits = distance(typed, meant);
  return edits === 2 && [...typed].sort().join('') === [...meant].sort().join('') ? 1 : edits;
}

/** The glob with one letter changed, added, left out or swapped. */
function listSlips(glob: string): string[] {
  if (countLetters(glob) < MIN_LETTERS) return [];
  return glob.split('').flatMap((letter, at) => {
    const [head, tail] = [glob.slice(0, at), glob.slice(at + 1)];
    return [
      `${head}?${tail}`,
      `${head}?${letter}${tail}`,
      head + tail,
      head + tail.slice(0, 1) + letter + tail.slice(1),
    ];
  });
}
