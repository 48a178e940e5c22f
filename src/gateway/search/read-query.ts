import { listSynonyms } from './synonyms.js';
import { isStopWord, splitWords, stem } from './words.js';

/** One word or phrase of a query: the terms that may stand for it, each with its weight. */
export type Concept = ReadonlyMap<string, number>;

export const MAX_QUERY_LENGTH = 512;
const MAX_CONCEPTS = 24;
const SYNONYM_WEIGHT = 0.8;

const SYNONYMS = indexSynonyms();

function indexSynonyms(): ReadonlyMap<string, readonly string[]> {
  const synonyms = new Map<string, string[]>();
  for (const [phrase, meanings] of listSynonyms()) {
    const key = phrase.split(' ').map(stem).join(' ');
    synonyms.set(key, [...(synonyms.get(key) ?? []), ...meanings.map(stem)]);
  }
  return synonyms;
}

/** Only the start of a long query is read, so that none costs much. */
export function readQuery(query: string): Concept[] {
  const words = splitWords(query.slice(0, MAX_QUERY_LENGTH));
  const concepts = new Map<string, Concept>();
  for (let at = 0; at < words.length && concepts.size < MAX_CONCEPTS; at++) {
    const [word = '', next = ''] = words.slice(at, at + 2);
    const term = stem(word);
    const phrase = `${term} ${stem(next)}`;
    const key = SYNONYMS.has(phrase) ? phrase : term;
    if (key === phrase) at++;
    else if (isStopWord(word)) continue;
    const concept = new Map(SYNONYMS.get(key)?.map((synonym) => [synonym, SYNONYM_WEIGHT]));
    concepts.set(key, key === phrase ? concept : concept.set(term, 1));
  }
  return [...concepts.values()];
}
