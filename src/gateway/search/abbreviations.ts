// Abbreviations that are learned from the tools' own descriptions.
import { isStopWord, splitWords, toTerms } from './words.js';

const LENGTHS = [2, 3];
const MIN_USES = 3;
/** Among many tools, almost any two letters begin some phrase. */
const MIN_SHARE = 0.01;

/** Learns from the tools' own lines what initials stand for, as "VM" for "virtual machine". */
export class Abbreviations {
  readonly #uses = new Map<string, number>();
  readonly #commonest = new Map<string, { phrase: string; uses: number }>();

  #lines = 0;

  learn(line: string): void {
    this.#lines++;
    const words = splitWords(line);
    for (const length of LENGTHS) {
      for (let at = 0; at + length <= words.length; at++) {
        const run = words.slice(at, at + length);
        if (run.some(isStopWord)) continue;
        const phrase = toTerms(run.join(' ')).join(' ');
        const uses = (this.#uses.get(phrase) ?? 0) + 1;
        this.#uses.set(phrase, uses);
        const initials = run.map((word) => word[0]).join('');
        if (uses > (this.#commonest.get(initials)?.uses ?? 0))
          this.#commonest.set(initials, { phrase, uses });
      }
    }
  }

  /** Each set of initials, with the terms of its commonest phrase. */
  list(): Map<string, string> {
    const minUses = Math.max(MIN_USES, this.#lines * MIN_SHARE);
    return new Map(
      [...this.#commonest]
        .filter(([, { uses }]) => uses >= minUses)
        .map(([initials, { phrase }]) => [initials, phrase]),
    );
  }
}
