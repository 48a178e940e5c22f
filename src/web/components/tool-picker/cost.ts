// This module estimates how much of a model's context a list of tools takes.
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import { SEARCH_MODE_LIST } from '../../../gateway/search/definitions.js';

/** The most tools that VS Code takes. */
export const CLIENT_TOOL_LIMIT = 128;

/** A rule of thumb for JSON in English. Each model has a tokenizer of its own. */
const CHARACTERS_PER_TOKEN = 4;

/** Two digits, such as `340` and `12K`, because more would claim too much. The page's script uses it too. */
export const ROUGH_FORMAT = { notation: 'compact', maximumSignificantDigits: 2 } as const;
const ROUGH = new Intl.NumberFormat('en', ROUGH_FORMAT);

/** What a list of tools takes of a model's context. */
export interface Cost {
  readonly tools: number;
  readonly tokens: number;
}

export const NO_COST: Cost = { tools: 0, tokens: 0 };

/** What a client in search mode is listed, whatever it may use. */
export const SEARCH_COST: Cost = {
  tools: JSON.parse(SEARCH_MODE_LIST).length,
  tokens: estimateTokens(SEARCH_MODE_LIST),
};

function estimateTokens(json: string): number {
  return Math.ceil(json.length / CHARACTERS_PER_TOKEN);
}

/** Reads only the length of the text that the catalog wrote when the tool last changed. */
export function costOf({ listed }: CatalogEntry): Cost {
  return { tools: 1, tokens: estimateTokens(listed?.modern ?? '') };
}

export function addCosts(costs: readonly Cost[]): Cost {
  return costs.reduce((a, b) => ({ tools: a.tools + b.tools, tokens: a.tokens + b.tokens }), NO_COST);
}

export function formatTools(count: number): string {
  return count === 1 ? '1 tool' : `${count === 0 ? 'no' : count.toLocaleString('en')} tools`;
}

export function formatTokens(count: number): string {
  return `${ROUGH.format(count)} tokens`;
}
