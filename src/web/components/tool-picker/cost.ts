// This module estimates how much of a model's context a list of tools takes.

import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { SEARCH_MODE_LIST } from '../../../gateway/search/definitions.js';

/** This is a rule of thumb for JSON in English. Each model has a tokenizer of its own. */
const CHARACTERS_PER_TOKEN = 4;

/** A cost is what a list of tools takes of a model's context. */
export interface Cost {
  readonly tools: number;
  readonly tokens: number;
}

export const NO_COST: Cost = { tools: 0, tokens: 0 };

/** A client in search mode gets a list of this size, whatever it may use. */
export const SEARCH_COST: Cost = {
  tools: SEARCH_MODE_LIST.length,
  tokens: estimateTokens(`[${SEARCH_MODE_LIST}]`),
};

function estimateTokens(json: string): number {
  return Math.ceil(json.length / CHARACTERS_PER_TOKEN);
}

/** Reads only the length of the text that the catalog wrote when the tool last changed. */
export function costOf({ listed }: CatalogEntry): Cost {
  return { tools: 1, tokens: estimateTokens(listed?.modern ?? '') };
}

export function costOfServers(servers: readonly ServerSummary[]): Cost {
  return addCosts(servers.flatMap(({ tools }) => tools.map(costOf)));
}

export function addCosts(costs: readonly Cost[]): Cost {
  return costs.reduce((a, b) => ({ tools: a.tools + b.tools, tokens: a.tokens + b.tokens }), NO_COST);
}
