import { setImmediate as yieldTurn } from 'node:timers/promises';
import { type Concept, readQuery } from './read-query.js';
import type { FoundTool, IndexedTool, ToolIndex } from './tool-index.js';

/** How much a tool gains if the query leaves none of its heading unsaid. */
const COVERAGE_WEIGHT = 1;
const NEAR_MISS_WEIGHT = 0.3;

/** Best first, and in the list's order where two are as good. */
export async function rankTools(index: ToolIndex, query: string, limit: number): Promise<FoundTool[]> {
  const concepts = readQuery(query);
  const scores = new Map<number, number>();
  for (const concept of concepts) {
    for (const [id, score] of scoreConcept(index, concept)) scores.set(id, (scores.get(id) ?? 0) + score);
    await yieldTurn();
  }
  const said = new Set(concepts.flatMap((concept) => [...concept.keys()]));
  return index.tools
    .map((tool, id) => {
      const score = tool.name === query ? Number.MAX_VALUE : (scores.get(id) ?? 0);
      return { tool, score: score && score * (1 + COVERAGE_WEIGHT * measureCoverage(tool, said)) };
    })
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .map(({ tool: { name, description } }) => ({ name, description }));
}

/** A tool counts by its best term, since one that has two synonyms is no better for that. */
function scoreConcept({ terms }: ToolIndex, concept: Concept): Map<number, number> {
  const scores = new Map<number, number>();
  for (const [term, weight] of concept) {
    for (const { id, score } of terms.search(term))
      scores.set(id, Math.max(scores.get(id) ?? 0, score * weight));
  }
  const [term = ''] = concept.keys();
  if (scores.size > 0 || concept.size > 1 || term.length < 3) return scores;
  // No tool has this word, so it may be cut short or misspelt.
  for (const { id, score } of terms.search(term, { prefix: true, fuzzy: term.length > 4 && 1 }))
    scores.set(id, score * NEAR_MISS_WEIGHT);
  return scores;
}

/** Puts "Delete a file" above "Delete a comment on a file" for a query that says nothing of comments. */
function measureCoverage({ headings }: IndexedTool, said: ReadonlySet<string>): number {
  return Math.max(
    ...headings.map((terms) => terms.filter((term) => said.has(term)).length / (terms.length || 1)),
  );
}
