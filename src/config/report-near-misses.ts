import { findLikelySpelling } from '../platform/near-miss.js';
import { ConfigFault, type Warn } from './config-fault.js';
import type { KeyPath, Table } from './table.js';

export interface KnownKeys {
  /** Ignoring a misspelling of one of these would allow more than the operator meant to. */
  readonly restricting: readonly string[];
  readonly others: readonly string[];
}

/** Unknown keys belong to other programs and pass in silence, unless they look like one of ours. */
export function reportNearMisses(table: Table, known: KnownKeys, path: KeyPath, warn: Warn): void {
  const keys = [...known.restricting, ...known.others];
  for (const key of table.keys()) {
    const likely = keys.includes(key) ? undefined : findLikelySpelling(key, keys);
    if (likely === undefined) continue;
    if (known.restricting.includes(likely))
      throw new ConfigFault([...path, key], `unknown key; did you mean "${likely}"? Rename or remove it`);
    warn([...path, key], `unknown key, ignored; did you mean "${likely}"?`);
  }
}
