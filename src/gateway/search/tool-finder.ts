// Finds tools for a query, and caches the index of each list.

import { LRUCache } from 'lru-cache';
import { digest } from '../../platform/secrets.js';
import { SerialQueue } from '../../platform/serial-queue.js';
import type { CatalogEntry } from '../catalog/entries.js';
import { rankTools } from './ranking.js';
import { buildIndex, type FoundTool, type ToolIndex } from './tool-index.js';

/** The best of these tools for a query. Nothing else bears on the answer. */
export type ToolFinder = (
  tools: readonly CatalogEntry[],
  query: string,
  limit: number,
) => Promise<FoundTool[]>;

const MAX_INDEXES = 256;
const MAX_INDEXED_WORDS = 400_000;

/**
 * Keeps an index for each set of tools that is searched. One index for all, filtered afterwards, would let a
 * word's rarity among ungranted tools show in the order of the granted ones.
 */
export function createToolFinder(): ToolFinder {
  const indexes = new LRUCache<string, ToolIndex>({
    max: MAX_INDEXES,
    maxSize: MAX_INDEXED_WORDS,
    // One that is larger still is kept alone, rather than built for every search.
    sizeCalculation: ({ wordCount }) => Math.min(wordCount + 1, MAX_INDEXED_WORDS),
  });
  // The catalog makes new entries at every change, so a set's serial numbers also say whether it is current.
  const serials = new WeakMap<CatalogEntry, number>();
  let lastSerial = 0;
  const builds = new SerialQueue();

  function serialOf(tool: CatalogEntry): number {
    if (!serials.has(tool)) serials.set(tool, ++lastSerial);
    return serials.get(tool) ?? 0;
  }

  /** Indexes are built one at a time, so that many first searches at once cost the memory of one. */
  function queueBuild(key: string, tools: readonly CatalogEntry[]): Promise<ToolIndex> {
    return builds.run(async () => {
      const index = indexes.get(key) ?? (await buildIndex(tools));
      indexes.set(key, index);
      return index;
    });
  }

  return async (tools, query, limit) => {
    const key = digest(tools.map(serialOf).join());
    return rankTools(indexes.get(key) ?? (await queueBuild(key, tools)), query, limit);
  };
}
