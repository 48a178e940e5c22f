// Matches names against the roles that a server declares. The patterns are untrusted, so their cost is limited.
import type { DeclaredRoles } from '../../upstreams/declared-roles.js';
import {
  compileExpression,
  type Expression,
  type RoleFamily,
  readPattern,
} from '../../upstreams/role-patterns.js';

/** What matching may still cost, in worst-case steps. It is counted and not timed, so that a verdict never varies. */
export interface StepBudget {
  steps: number;
}

/** One family's patterns, each with the roles that have it. */
type Index = Readonly<Record<'exact' | 'prefix' | 'expression', Map<string, Set<string>>>>;

const STEPS_PER_EXPRESSION = 50;
const STEPS_PER_ROLE = 16;
/** Comparing text is this much quicker than running an expression. */
const CHARACTERS_PER_STEP = 64;

/** Matches names against declared roles, which a stranger wrote. */
export class RoleMatcher {
  readonly #roles: DeclaredRoles;
  readonly #indexes = new Map<RoleFamily, Index>();
  readonly #expressions = new Map<string, Expression>();

  constructor(roles: DeclaredRoles) {
    this.#roles = roles;
  }

  /** The roles that cover a name, or undefined if finding them all would overdraw the budget. */
  match(family: RoleFamily, name: string, budget: StepBudget): Set<string> | undefined {
    const { exact, prefix, expression } = this.#indexOf(family);
    const found = new Set(exact.get(name));
    const add = (roles: ReadonlySet<string>): void => {
      budget.steps -= STEPS_PER_ROLE * roles.size;
      for (const role of roles) found.add(role);
    };
    budget.steps -= prefix.size * (1 + Math.min(name.length, 128) / CHARACTERS_PER_STEP);
    if (budget.steps < 0) return undefined;
    // The star is `.*`, which stops at a line break.
    const lastBreak = name.lastIndexOf('\n');
    for (const [text, roles] of prefix) if (lastBreak < text.length && name.startsWith(text)) add(roles);
    for (const [source, roles] of expression) {
      const compiled = this.#expressions.get(source) ?? compileExpression(source);
      this.#expressions.set(source, compiled);
      budget.steps -= STEPS_PER_EXPRESSION + compiled.size * name.length;
      if (budget.steps < 0) return undefined;
      if (compiled.matches(name)) add(roles);
    }
    return found;
  }

  #indexOf(family: RoleFamily): Index {
    let index = this.#indexes.get(family);
    if (index) return index;
    index = { exact: new Map(), prefix: new Map(), expression: new Map() };
    for (const role of this.#roles) {
      for (const text of role[family]) {
        const pattern = readPattern(text, family);
        const key = pattern.kind === 'expression' ? pattern.source : pattern.text;
        index[pattern.kind].set(key, (index[pattern.kind].get(key) ?? new Set<string>()).add(role.name));
      }
    }
    this.#indexes.set(family, index);
    return index;
  }
}
