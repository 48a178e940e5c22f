// The table of the names that clients see. It keeps a name with the tool that first had it.
import { hash } from 'node:crypto';

const MAX_LENGTH = 64;
const HASH_LENGTH = 8;
const CLAIMS_PER_SERVER = 20_000;

type Pairs = readonly (readonly [string, string])[];

export interface NameClaims {
  readonly prefix: string;
  /** Own name and exposed name, oldest first. */
  readonly names: Pairs;
  /** Own name and the name that stands in for it in `names`. */
  readonly renames?: Pairs;
  /** An exposed name that a rename has ended, and the own name that it led to. */
  readonly retired?: Pairs;
}

interface Holdings {
  readonly prefix: string;
  readonly names: Map<string, string>;
  readonly renames: Map<string, string>;
  readonly retired: Map<string, string>;
}

/** Each map is keyed by a tool's own name. */
interface ClaimOutcome {
  /** These get no name, because another server holds it. */
  readonly withheld: Map<string, { name: string; holder: string }>;
  /** These were given a name that used to lead to another tool of the server. */
  readonly reaimed: Map<string, { name: string; former: string }>;
}

/**
 * Who holds each exposed name. A name stays with its first holder for as long as that server is configured,
 * also once a rename has retired it, so that no other server can take over calls that a client means for it.
 */
export class ExposedNames {
  readonly #holders = new Map<string, string>();
  readonly #servers = new Map<string, Holdings>();
  /** These servers have asked for a name that another holds, and may get it once that one is released. */
  readonly refused = new Set<string>();

  restore(server: string, claims: NameClaims): void {
    const names = new Map(claims.names.filter(([, exposed]) => !this.#holders.has(exposed)));
    const retired = new Map(claims.retired?.filter(([exposed]) => !this.#holders.has(exposed)));
    const renames = new Map(claims.renames?.filter(([ownName]) => names.has(ownName)));
    this.#servers.set(server, { prefix: claims.prefix, names, renames, retired });
    for (const exposed of [...names.values(), ...retired.keys()]) this.#holders.set(exposed, server);
  }

  /** Claims a name for each tool. `renames` are those that `chooseRenames` has found free of conflict. */
  claim(
    server: string,
    prefix: string,
    ownNames: readonly string[],
    renames: ReadonlyMap<string, string> = new Map(),
  ): ClaimOutcome {
    const known = this.#servers.get(server);
    if (known && (known.prefix !== prefix || known.names.size > CLAIMS_PER_SERVER)) this.release(server);
    if (!this.#servers.has(server)) this.restore(server, { prefix, names: [] });
    const held = this.#servers.get(server) as Holdings;
    applyRenames(held, renames);

    const outcome: ClaimOutcome = { withheld: new Map(), reaimed: new Map() };
    // Renamed tools choose first. Of "a.b" and "a_b", the one that needs no change gets the plain name.
    const rank = (name: string): number => (renames.has(name) ? -1 : Number(toSafe(name) !== name));
    for (const ownName of ownNames.toSorted((a, b) => rank(a) - rank(b))) {
      if (held.names.has(ownName)) continue;
      const rename = renames.get(ownName);
      const stem = rename ?? ownName;
      let name = toExposedName(prefix, stem);
      const isTaken = (): boolean => this.#holders.get(name) === server && !held.retired.has(name);
      if (isTaken()) name = withHash(join(prefix, stem));
      // A name that was too long had that hash already.
      if (isTaken()) name = withHash(join(prefix, `${stem}_`));
      const holder = this.#holders.get(name);
      const former = held.retired.get(name);
      if (holder !== undefined && former === undefined) {
        outcome.withheld.set(ownName, { name, holder });
        this.refused.add(server);
        continue;
      }
      if (former !== undefined && former !== ownName) outcome.reaimed.set(ownName, { name, former });
      this.#holders.set(name, server);
      held.retired.delete(name);
      held.names.set(ownName, name);
      if (rename !== undefined) held.renames.set(ownName, rename);
    }
    return outcome;
  }

  release(server: string): void {
    const held = this.#servers.get(server);
    if (!held) return;
    for (const exposed of [...held.names.values(), ...held.retired.keys()]) this.#holders.delete(exposed);
    this.#servers.delete(server);
  }

  holderOf(exposedName: string): string | undefined {
    return this.#holders.get(exposedName);
  }

  find(server: string, ownName: string): string | undefined {
    return this.#servers.get(server)?.names.get(ownName);
  }

  /** The name that stands in for this own name in what is served now. */
  renameOf(server: string, ownName: string): string | undefined {
    return this.#servers.get(server)?.renames.get(ownName);
  }

  claimsOf(server: string): NameClaims | undefined {
    const held = this.#servers.get(server);
    if (!held) return undefined;
    const { prefix, names, renames, retired } = held;
    return { prefix, names: [...names], renames: [...renames], retired: [...retired] };
  }
}

/** Retires the name of each tool whose rename has come, changed or gone, and each name that a rename is to take. */
function applyRenames(held: Holdings, renames: ReadonlyMap<string, string>): void {
  if (renames.size === 0 && held.renames.size === 0) return;
  const wanted = new Map([...renames].map(([ownName, name]) => [toExposedName(held.prefix, name), ownName]));
  for (const [ownName, exposed] of held.names) {
    const isWantedByAnother = (wanted.get(exposed) ?? ownName) !== ownName;
    if (held.renames.get(ownName) === renames.get(ownName) && !isWantedByAnother) continue;
    held.names.delete(ownName);
    held.renames.delete(ownName);
    held.retired.set(exposed, ownName);
  }
}

/** The name that a tool gets unless it is taken. */
export function toExposedName(prefix: string, name: string): string {
  const full = join(prefix, name);
  const safe = toSafe(full);
  return safe.length > MAX_LENGTH ? withHash(full) : safe;
}

/** Whether this is the name that a tool gets when another tool of its server has the plain one. */
export function isHashedName(exposedName: string, prefix: string, name: string): boolean {
  if (!/_[\da-f]{8}$/.test(exposedName)) return false;
  return [name, `${name}_`].some((stem) => withHash(join(prefix, stem)) === exposedName);
}

function join(prefix: string, name: string): string {
  return prefix === '' ? name : `${prefix}_${name}`;
}

function toSafe(name: string): string {
  return name.replace(/[^A-Za-z0-9_-]/gu, '_');
}

function withHash(full: string): string {
  const start = toSafe(full).slice(0, MAX_LENGTH - HASH_LENGTH - 1);
  return `${start}_${hash('sha256', full, 'hex').slice(0, HASH_LENGTH)}`;
}
