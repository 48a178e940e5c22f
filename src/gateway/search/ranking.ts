// Ranks the indexed tools for a query.
import { setImmediate as yieldToCalls } from 'node:timers/promises';
import { type Concept, type Query, readQuery } from './query.js';
import type { FoundTool, IndexedTool, ToolIndex } from './tool-index.js';

/** How much a tool gains if the query leaves none of its heading unsaid. */
const COVERAGE_WEIGHT = 2;
const GIST_SHARE = 0.3;
/** This weight applies to a tool that only reads, if the query is a question. */
const ANSWER_BOOST = 1.3;
/** This weight applies to a tool that lists, if the question is about several things, and for the others if not. */
const NUMBER_BOOST = 1.15;
const UNASKED_ANSWER_WEIGHT = 0.85;
/** A service's everyday tools have its short names. */
const NAME_LENGTH_POWER = -0.17;
const DEPRECATED_WEIGHT = 0.8;
const NEAR_MISS_WEIGHT = 0.1;

interface Match {
  readonly term: string;
  readonly score: number;
}

/** Returns the best first, and keeps the list's order where two are as good. */
export async function rankTools(index: ToolIndex, text: string, limit: number): Promise<FoundTool[]> {
  const query = readQuery(text, index);
  const { concepts } = query;
  const matches = new Map<number, Map<string, number>>();
  for (const concept of concepts) {
    // By term, so that "make a new" does not count a tool's "create" twice.
    for (const [id, { term, score }] of scoreConcept(index, concept.terms)) {
      const matched = matches.get(id) ?? new Map<string, number>();
      matches.set(id, matched.set(term, Math.max(matched.get(term) ?? 0, score * concept.weight)));
    }
    await yieldToCalls();
  }
  const said = new Set(concepts.flatMap(({ terms }) => [...terms.keys()].join(' ').split(' ')));

  function judge(tool: IndexedTool, matched: ReadonlyMap<string, number> | undefined): number {
    if (tool.name === text) return Number.MAX_VALUE;
    if (!matched) return 0;
    return (
      [...matched.values()].reduce((a, b) => a + b) *
      weighKind(tool, query) *
      (tool.isDeprecated ? DEPRECATED_WEIGHT : 1) *
      (1 + COVERAGE_WEIGHT * measureCoverage(tool, said)) *
      (tool.nameTerms.length || 1) ** NAME_LENGTH_POWER
    );
  }

  return index.tools
    .map((tool, id) => ({ tool, score: judge(tool, matches.get(id)) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .map(({ tool: { name, description } }) => ({ name, description }));
}

function weighKind({ onlyReads, isList }: IndexedTool, { isQuestion, isPlural }: Query): number {
  if (!onlyReads) return 1;
  return isQuestion ? ANSWER_BOOST * (isList === isPlural ? NUMBER_BOOST : 1) : UNASKED_ANSWER_WEIGHT;
}

/**
 * A tool counts by its best term, since one that has two synonyms is no better for that. The square root keeps
 * one rare word, often the name of the user's own thing, from outweighing the rest of the query.
 */
function scoreConcept({ terms }: ToolIndex, concept: Concept['terms']): Map<number, Match> {
  const scores = new Map<number, Match>();
  for (const [term, weight] of concept) {
    const { length } = term.split(' ');
    for (const { id, score } of terms.search(term, { combineWith: 'AND' })) {
      const weighted = Math.sqrt(score / length) * weight;
      if (weighted > (scores.get(id)?.score ?? 0)) scores.set(id, { term, score: weighted });
    }
  }
  const [term = ''] = concept.keys();
  if (scores.size > 0 || concept.size > 1 || term.length < 3) return scores;
  // No tool has this word, so it may be cut short or misspelt.
  for (const { id, score } of terms.search(term, { prefix: true, fuzzy: term.length > 4 && 1 }))
    scores.set(id, { term, score: Math.sqrt(score) * NEAR_MISS_WEIGHT });
  return scores;
}

/** Puts "Delete a file" above "Delete a comment on a file" for a query that says nothing of comments. */
function measureCoverage(
  { lineTerms, nameTerms, gistTerms }: IndexedTool,
  said: ReadonlySet<string>,
): number {
  const share = (terms: readonly string[]): number =>
    terms.filter((term) => said.has(term)).length / (terms.length || 1);
  return Math.max(share(lineTerms), share(nameTerms)) * (1 - GIST_SHARE) + share(gistTerms) * GIST_SHARE;
}
