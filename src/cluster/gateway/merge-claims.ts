// These functions reconcile the exposed names that different replicas have given to a server's tools and prompts.
import type { ExposedNames, NameClaims } from '../../gateway/catalog/exposed-names.js';

/** Past this, a catalog starts a server's names afresh. */
const MERGED_NAMES = 20_000;

/** Lists every name that a server keeps from the others. */
export function listClaimed(claims: NameClaims | undefined): string[] {
  if (!claims) return [];
  return [
    ...claims.names.map(([, exposed]) => exposed),
    ...(claims.retired ?? []).map(([exposed]) => exposed),
  ];
}

/** Adds the names that only other replicas have served. Where they differ, this replica's own names win. */
export function mergeClaims(
  own: NameClaims | undefined,
  others: NameClaims | undefined,
): NameClaims | undefined {
  if (!own || !others) return own ?? others;
  if (own.prefix !== others.prefix || others.names.length > MERGED_NAMES) return own;
  const claimed = new Set(listClaimed(own));
  const named = new Set(own.names.map(([ownName]) => ownName));
  const added = new Map(
    others.names.filter(([ownName, exposed]) => !named.has(ownName) && !claimed.has(exposed)),
  );
  return {
    prefix: own.prefix,
    names: [...own.names, ...added],
    renames: [...(own.renames ?? []), ...(others.renames ?? []).filter(([ownName]) => added.has(ownName))],
    retired: [...(own.retired ?? []), ...(others.retired ?? []).filter(([exposed]) => !claimed.has(exposed))],
  };
}

export function withoutNames(claims: NameClaims, lost: ReadonlySet<string>): NameClaims {
  return {
    ...claims,
    names: claims.names.filter(([, exposed]) => !lost.has(exposed)),
    retired: claims.retired?.filter(([exposed]) => !lost.has(exposed)) ?? [],
  };
}

/** Takes from `loser` the names that the store has for `holder`. */
export function cedeNames(names: ExposedNames, loser: string, holder: string, stored: NameClaims): void {
  const ceding = names.claimsOf(loser);
  const holding = mergeClaims(names.claimsOf(holder), stored) ?? stored;
  names.release(loser);
  names.release(holder);
  names.restore(holder, holding);
  if (ceding) names.restore(loser, withoutNames(ceding, new Set(listClaimed(stored))));
}
