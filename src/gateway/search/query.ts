// Reads a query into weighted terms, and tells whether it asks for knowledge or for a change.
import { listSynonyms, SELF } from './synonyms.js';
import type { ToolIndex } from './tool-index.js';
import { isStopWord, rootOf, splitWords, stem } from './words.js';

/** One word or phrase of a query: the terms that may stand for it, each with its weight. Initials stand for several at once. */
export interface Concept {
  readonly terms: ReadonlyMap<string, number>;
  /** Less for a word that is likely to be an argument, and not to name the tool. */
  readonly weight: number;
}

export interface Query {
  readonly concepts: readonly Concept[];
  readonly isQuestion: boolean;
  /** Whether it asks for several of something. */
  readonly isPlural: boolean;
}

const MAX_QUERY_LENGTH = 512;
const MAX_CONCEPTS = 24;
const SYNONYM_WEIGHT = 0.8;
const ARGUMENT_WEIGHT = 0.5;
/** "My" is said of most things, and seldom asks for a tool about one's own account. */
const SELF_WEIGHT = 0.35;
const RELATIVE_WEIGHT = 0.6;
/** A query asks for one action: in "list the open orders", "open" does not mean "create". */
const LATE_ACTION_WEIGHT = 0.4;

const INITIALS = /\b[A-Z]{2,3}(?=s?\b)/g;

/** Quoted text, paths, file names and identifiers. */
const VALUES = /"[^"]*"|(?<!\w)'[^']*'|`[^`]*`|(?<!\S)\S+[/_.@]\w\S*/g;

/** What follows one of these is a reason, or text to be sent. */
const ASIDES = 'about because since saying so called named titled mentioning if when'.split(' ');

const PARTICLES = ['on', 'off', 'up', 'down', 'out'];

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
export function readQuery(query: string, index: ToolIndex): Query {
  const text = dropCourtesy(query.slice(0, MAX_QUERY_LENGTH));
  const words = joinParticles(splitWords(text));
  const initials = new Set(text.match(INITIALS)?.map((found) => stem(found.toLowerCase())));
  const values = new Set(splitWords(text.match(VALUES)?.join(' ') ?? ''));
  const concepts = new Map<string, Concept>();
  let isAside = false;
  let isPlural = false;
  for (let at = 0; at < words.length && concepts.size < MAX_CONCEPTS; at++) {
    const [word = '', next = ''] = words.slice(at, at + 2);
    const term = stem(word);
    const phrase = `${term} ${stem(next)}`;
    const key = SYNONYMS.has(phrase) ? phrase : term;
    isAside ||= at > 2 && ASIDES.includes(word);
    if (key === phrase) at++;
    else if (isStopWord(word)) continue;

    const terms = new Map<string, number>();
    const weight = SELF.includes(word) ? SELF_WEIGHT : SYNONYM_WEIGHT;
    for (const synonym of SYNONYMS.get(key) ?? [])
      terms.set(synonym, concepts.size > 0 && ACTIONS.includes(synonym) ? LATE_ACTION_WEIGHT : weight);
    if (key === term) {
      const mayBeInitials = terms.size === 0 && (initials.has(term) || word.length === 2);
      const spelledOut = mayBeInitials && index.abbreviations.get(term);
      if (spelledOut) terms.set(spelledOut, 1);
      for (const relative of listRelatives(term, index)) terms.set(relative, RELATIVE_WEIGHT);
      if (isUndoing(text) && index.relatives.has(rootOf(`un${term}`))) terms.set(`un${term}`, 1);
      terms.set(term, 1);
    }
    const isArgument = isAside || values.has(word);
    isPlural ||= !isArgument && /[^su]s$/.test(word);
    if (!concepts.has(key)) concepts.set(key, { terms, weight: isArgument ? ARGUMENT_WEIGHT : 1 });
  }
  return { concepts: [...concepts.values()], isQuestion: isQuestion(text), isPlural };
}

/** The tools' terms that share a root with this one, also without its "re". */
function listRelatives(term: string, { relatives }: ToolIndex): string[] {
  const forms = [term, term.replace(/^re(?=.{4})/, '')];
  return forms.flatMap((form) => [...(relatives.get(rootOf(form)) ?? [])]);
}

const COURTESY =
  /^(?:[\s\p{P}]|please\b|(?:can|could|would|will) you\b|help me\b|i(?: want| need|'d like| would like) to\b|how (?:to|do i|can i)\b)+/iu;

const QUESTION =
  /^(?:what|which|who|whose|any|when|where|why|how|is|am|are|was|were|has|have|did|does|do|give me|i need|pull up|get|list|show|see|view|display|fetch|read|retrieve|download|search|find|look|tell|check|compare|export)\b/i;

const UNDOING = /^(?:stop|undo|take|cancel|lift|delete|remove|clear|drop|revoke)\b/i;

/** A request without the words that lead up to its verb. */
function dropCourtesy(query: string): string {
  return query.replace(COURTESY, '');
}

/** Whether a request asks for knowledge, and not for a change. */
export function isQuestion(query: string): boolean {
  return QUESTION.test(query);
}

/** "Stop following" is to "unfollow". */
function isUndoing(query: string): boolean {
  return UNDOING.test(query);
}
