export interface Claim {
  readonly name: string;
  /** Where the value goes, which tells apart two of one name. */
  readonly place: string;
}

const MAX_LENGTH = 64;
const PLACES = ['path', 'query', 'header', 'cookie', 'body', 'file'];

/**
 * A distinct name for each claim that every client accepts. Of two with one name, the one earlier in the
 * request keeps it, and the other is `query_name` or `body_name`.
 */
export function nameArguments(claims: readonly Claim[]): string[] {
  const names: string[] = [];
  const taken = new Set<string>();
  const order = claims
    .map((claim, index) => ({ ...claim, index, plain: toPlain(claim.name) }))
    .sort((a, b) => PLACES.indexOf(a.place) - PLACES.indexOf(b.place) || (a.name < b.name ? -1 : 1));
  const offer = (index: number, name: string) => {
    // Every object seems to have a `constructor`, so a validator could not tell whether it was given.
    if (names[index] !== undefined || name === '' || taken.has(name) || name in Object.prototype) return;
    names[index] = name;
    taken.add(name);
  };
  for (const { index, name, plain, place } of order)
    if (plain === name && place !== 'file') offer(index, name);
  for (const { index, plain } of order) offer(index, plain);
  for (const { index, plain, place } of order) {
    const placed = plain ? `${place}_${plain}` : place;
    offer(index, placed.slice(0, MAX_LENGTH));
    // Starts past the names that are taken, so that many alike cost no more than few.
    for (let count = taken.size; names[index] === undefined; count++)
      offer(index, `${placed.slice(0, MAX_LENGTH - 8)}_${count}`);
  }
  return names;
}

function toPlain(name: string): string {
  const words = name.split(/[^\w.-]+/).filter(Boolean);
  return words.join('_').slice(0, MAX_LENGTH);
}
