// The "include" and "exclude" selectors of a server's config.
import { matchesGlob } from '../../../platform/glob.js';
import { isNearMiss } from '../../../platform/near-miss.js';
import { quote } from '../../../platform/text.js';
import type { ConvertOptions, Selector } from '../operation.js';

/** The names by which a selector knows an operation. */
export type Candidate = Required<Selector>;

const KINDS = ['tags', 'paths', 'operations'] as const;

/** Those that are included and not excluded, and a warning for each entry that matches nothing. */
export function selectOperations<Item extends Candidate>(
  all: readonly Item[],
  { include, exclude }: ConvertOptions,
): { selected: Item[]; warnings: string[] } {
  const warnings: string[] = [];
  const match = (key: string, selector: Selector = {}) => {
    const matched = new Set<Item>();
    for (const kind of KINDS) {
      for (const glob of selector[kind] ?? []) {
        const found = all.filter((item) => item[kind].some((name) => matchesGlob(glob, name)));
        for (const item of found) matched.add(item);
        if (found.length > 0) continue;
        // A misspelt exclusion must not offer what it was meant for.
        const meant = key === 'exclude' ? all.filter((item) => isNearMiss(glob, item[kind])) : [];
        for (const item of meant) matched.add(item);
        const outcome = meant[0]
          ? ` It is close to ${quote(meant[0][kind][0] ?? '', 128)}, so all that it is close to is left out until you correct it.`
          : '';
        warnings.push(
          `${quote(glob, 128)} in "${key}.${kind}" matches no operation in the document.${outcome}`,
        );
      }
    }
    return matched;
  };
  const [included, excluded] = [match('include', include), match('exclude', exclude)];
  return {
    selected: all.filter((item) => (!include || included.has(item)) && !excluded.has(item)),
    warnings,
  };
}
