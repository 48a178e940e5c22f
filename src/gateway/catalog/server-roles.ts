// Decides which roles cover each tool, prompt and resource of a server.
import { BUILT_IN_ROLES } from '../../access/grants/rules.js';
import type { CommonServerConfig } from '../../config/config.js';
import { matchesAny } from '../../platform/glob.js';
import type { DeclaredRoles } from '../../upstreams/declared-roles.js';
import type { RoleFamily } from '../../upstreams/role-patterns.js';
import type { Listing } from '../../upstreams/upstream.js';
import type { Pins } from '../pins/pins.js';
import { compareRoles, readAcceptedRoles } from '../pins/role-pins.js';
import { RoleMatcher, type StepBudget } from './role-matcher.js';

/** The roles that cover one tool, prompt, resource or template. */
interface Coverage {
  /** Permissions go by the roles that both the current declaration and the accepted one give. */
  readonly granted: ReadonlySet<string>;
  /** Ask rules go by the roles that either gives. */
  readonly claimed: ReadonlySet<string>;
}

interface Declaration {
  readonly matcher: RoleMatcher;
  /** A declared role replaces the built-in one of its name. */
  readonly names: ReadonlySet<string>;
  /** Its own, so that a change that waits does not halve what the listing may cost. */
  readonly budget: StepBudget;
}

const NONE: readonly string[] = [];
const READ = ['read'];
/** A server may do anything to answer a prompt, and none is marked read-only, so `read` has none. */
const PROMPTS = ['prompts'];

const STEPS_PER_LISTING = 3_000_000;
const STEPS_PER_URI = 200_000;

/** A service's URL parser resolves `..`, which would lead out of what a pattern covers. */
const CLIMBS = /(?:[/\\:]|%2f|%5c)(?:\.|%2e){2}(?:$|[^!-~]|[/\\?#]|%2f|%5c)/i;

/**
 * Every role that a server's config and listing define, with its globs over tools. A declared role has none,
 * since it has patterns instead. The config's replace the listing's.
 */
export function mergeRoles(
  config: CommonServerConfig,
  listing: Listing | undefined,
): Map<string, readonly string[]> {
  const declared = (listing?.declaredRoles ?? []).map(({ name }) => [name, []] as const);
  return new Map<string, readonly string[]>([
    ...declared,
    ...Object.entries(listing?.roles ?? {}),
    ...config.roles,
  ]);
}

/** Says which roles cover each thing in one listing. */
export class ServerRoles {
  readonly #config: CommonServerConfig;
  readonly #globs: ReadonlyMap<string, readonly string[]>;
  /** The current one and, if it differs, the accepted one. Empty for a server that has never declared a role. */
  readonly #declarations: readonly Declaration[];
  readonly everyRole: ReadonlySet<string>;

  constructor(config: CommonServerConfig, listing: Listing, pins: Pins | undefined) {
    this.#config = config;
    this.#globs = new Map([...Object.entries(listing.roles), ...config.roles]);
    const differences = pins && compareRoles(config, pins, listing);
    const versions: DeclaredRoles[] = [listing.declaredRoles ?? []];
    if (pins && differences) versions.push(readAcceptedRoles(pins));
    const inForce = versions.map((roles) => roles.filter(({ name }) => !this.#globs.has(name)));
    const names = inForce.flat().map(({ name }) => name);
    this.everyRole = new Set([...BUILT_IN_ROLES, ...this.#globs.keys(), ...names]);
    this.#declarations = (names.length > 0 ? inForce : []).map((roles) => ({
      matcher: new RoleMatcher(roles),
      names: new Set(roles.map(({ name }) => name)),
      budget: { steps: STEPS_PER_LISTING },
    }));
  }

  get areDeclared(): boolean {
    return this.#declarations.length > 0;
  }

  /** Whether some names were left out of the declared roles, because matching them would take too long. */
  get isOverBudget(): boolean {
    return this.#declarations.some(({ budget }) => budget.steps < 0);
  }

  ofTool(name: string, readOnly: boolean, claimsReadOnly: boolean): Coverage {
    const configured = [...this.#globs].flatMap(([role, globs]) => (matchesAny(globs, name) ? [role] : []));
    const matches = this.#match('tools', name);
    return this.#cover(configured, matches, readOnly ? READ : NONE, claimsReadOnly ? READ : NONE);
  }

  ofItem(family: 'prompts' | 'resources', name: string): Coverage {
    return this.#cover(
      this.#configure(family, name),
      this.#match(family, name),
      family === 'prompts' ? PROMPTS : READ,
    );
  }

  /** Finds the roles of a URI that is read through templates. A declared pattern must cover the URI itself. */
  ofURI(uri: string, templates: readonly string[]): ReadonlySet<string> {
    const climbs = CLIMBS.test(uri.replace(/[\t\n\r]/g, ''));
    const matches = climbs ? [] : this.#match('resources', uri, { steps: STEPS_PER_URI });
    const configured = templates.flatMap((template) => this.#configure('resources', template));
    return this.#cover(configured, matches, READ).granted;
  }

  #configure(family: 'prompts' | 'resources', name: string): string[] {
    return [...this.#config.itemRoles].flatMap(([role, globs]) =>
      matchesAny(globs[family], name) ? [role] : [],
    );
  }

  #match(family: RoleFamily, name: string, ownBudget?: StepBudget): (ReadonlySet<string> | undefined)[] {
    return this.#declarations.map(({ matcher, budget }) => matcher.match(family, name, ownBudget ?? budget));
  }

  /** A declaration without a verdict in `matches` grants nothing, and lets nothing escape an ask rule. */
  #cover(
    configured: readonly string[],
    matches: readonly (ReadonlySet<string> | undefined)[],
    builtIn: readonly string[],
    claimedBuiltIn = builtIn,
  ): Coverage {
    const unreplaced = (roles: readonly string[]): string[] => roles.filter((role) => !this.#globs.has(role));
    const toSet = (roles: readonly string[]): Set<string> => new Set(['all', ...configured, ...roles]);
    if (!this.areDeclared) {
      const granted = toSet(unreplaced(builtIn));
      return { granted, claimed: builtIn === claimedBuiltIn ? granted : toSet(unreplaced(claimedBuiltIn)) };
    }
    const byVersion = (roles: readonly string[]): string[][] =>
      this.#declarations.map(({ names }, index) => [
        ...unreplaced(roles).filter((role) => !names.has(role)),
        ...(matches[index] ?? []),
      ]);
    const [current = [], accepted = current] = byVersion(builtIn);
    const isAccepted = new Set(accepted);
    return {
      granted: toSet(current.filter((role) => isAccepted.has(role))),
      claimed: matches.includes(undefined) ? this.everyRole : toSet(byVersion(claimedBuiltIn).flat()),
    };
  }
}
