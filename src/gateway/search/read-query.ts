import { listSynonyms, SELF } from './synonyms.js';
import type { ToolIndex } from './tool-index.js';
import { isStopWord, rootOf, splitWords, stem } from './words.js';

/** One word or phrase of a query: the terms that may stand for it, each with its weight. Initials stand for several at once. */
export type Concept = ReadonlyMap<string, number>;

const MAX_QUERY_LENGTH = 512;
const MAX_CONCEPTS = 24;
const SYNONYM_WEIGHT = 0.7;
/** "My" is said of most things, and seldom asks for a tool about one's own account. */
const SELF_WEIGHT = 0.35;
const RELATIVE_WEIGHT = 0.6;
/** A query asks for one action: in "list the open orders", "open" does not mean "create". */
const LATE_ACTION_WEIGHT = 0.4;

const INITIALS = /\b[A-Z]{2,3}(?=s?\b)/g;

const PARTICLES = ['on', 'off', 'up', 'down'];

const ACTIONS = 'create add make new delete remove update edit change modify set'.split(' ').map(stem);

const SYNONYMS = indexSynonyms();

function indexSynonyms(): ReadonlyMap<string, readonly string[]> {
  const synonyms = new Map<string, string[]>();
  for (const [phrase, meanings] of listSynonyms()) {
    const key = phrase.split(' ').map(stem).join(' ');
    synonyms.set(key, [...(synonyms.get(key) ?? []), ...meanings.map(stem)]);
  }
  return synonyms;
}

/** Whether a query asks for knowledge, and not for a change. */
export function isQuestion(query: string): boolean {
  return /^(?:what|which|who|any|when|where|why|how (?:many|much|long|often)|is|are|was|were|has|have|did|does|do|show|list)\b/i.test(
    query,
  );
}

/** Moves a particle to its verb: "turn the alarm off" reads as "turn off the alarm". */
function joinParticles(words: string[]): string[] {
  for (const [at, word] of words.entries()) {
    const gap = words
      .slice(at + 1, at + 5)
      .findIndex((later) => PARTICLES.includes(later) && SYNONYMS.has(`${stem(word)} ${later}`));
    if (gap > 0) words.splice(at + 1, 0, ...words.splice(at + 1 + gap, 1));
  }
  return words;
}

/** Only the start of a long query is read, so that none costs much. */
export function readQuery(query: string, { abbreviations, relatives }: ToolIndex): Concept[] {
  const text = query.slice(0, MAX_QUERY_LENGTH);
  const words = joinParticles(splitWords(text));
  const initials = new Set(text.match(INITIALS)?.map((found) => stem(found.toLowerCase())));
  const concepts = new Map<string, Concept>();
  let hasAction = isQuestion(text);
  for (let at = 0; at < words.length && concepts.size < MAX_CONCEPTS; at++) {
    const [word = '', next = ''] = words.slice(at, at + 2);
    const term = stem(word);
    const phrase = `${term} ${stem(next)}`;
    const key = SYNONYMS.has(phrase) ? phrase : term;
    if (key === phrase) at++;
    else if (isStopWord(word)) continue;

    const concept = new Map<string, number>();
    const weight = SELF.includes(word) ? SELF_WEIGHT : SYNONYM_WEIGHT;
    for (const synonym of SYNONYMS.get(key) ?? [])
      concept.set(synonym, hasAction && ACTIONS.includes(synonym) ? LATE_ACTION_WEIGHT : weight);
    hasAction ||= ACTIONS.some((action) => concept.has(action));
    if (key === term) {
      const mayBeInitials = concept.size === 0 && (initials.has(term) || word.length === 2);
      const spelledOut = mayBeInitials && abbreviations.get(term);
      if (spelledOut) concept.set(spelledOut, 1);
      for (const relative of relatives.get(rootOf(term)) ?? []) concept.set(relative, RELATIVE_WEIGHT);
      concept.set(term, 1);
    }
    concepts.set(key, concept);
  }
  return [...concepts.values()];
}
