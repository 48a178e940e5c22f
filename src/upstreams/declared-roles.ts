// Validation of the roles that a tunnelled service declares when it registers.
import { setImmediate as yieldToCalls } from 'node:timers/promises';
import { isRecord } from '../mcp/raw-json.js';
import { messageOf } from '../platform/operator-error.js';
import { printable, quote } from '../platform/text.js';
import {
  compileExpression,
  estimateSize,
  ROLE_FAMILIES,
  type RoleFamily,
  readPattern,
} from './role-patterns.js';

/** Patterns over own names, URIs and templates, as the service wrote them. */
export interface DeclaredRole extends Readonly<Record<RoleFamily, readonly string[]>> {
  readonly name: string;
}

/** The roles are plain data. They are a list because `__proto__` is a legal role name. */
export type DeclaredRoles = readonly DeclaredRole[];

const PATTERN_LENGTH = 128;
const PATTERNS_PER_LIST = 64;
// The wire sets no bound on a whole declaration. These keep the work of compiling one short.
const MAX_ROLES = 256;
const MAX_PATTERNS = 4096;
const MAX_EXPRESSIONS = 256;
const MAX_TOTAL_SIZE = 20_000;

/** Reads the `roles` of a `hub/register`. A fault is for the service's author, and says how to fix it. */
export async function readDeclaredRoles(
  value: unknown,
): Promise<{ roles: DeclaredRoles } | { fault: string }> {
  if (value === undefined || value === null) return { roles: [] };
  if (!isRecord(value)) return { fault: 'roles must be an object, such as {"viewer":["list_*"]}' };
  const names = Object.keys(value);
  if (names.length > MAX_ROLES) return { fault: `declare at most ${MAX_ROLES} roles` };
  const roles: DeclaredRole[] = [];
  for (const name of names) {
    const role = readRole(name, value[name]);
    if (typeof role === 'string') return { fault: role };
    roles.push(role);
  }
  const fault = await findPatternFault(roles);
  return fault === undefined ? { roles } : { fault };
}

/** Returns the role, or a sentence that says what is wrong with it. */
function readRole(name: string, given: unknown): DeclaredRole | string {
  if (name === 'all') return 'role name "all" is not allowed: it is built in, and covers everything';
  if (!/^[a-z0-9_-]{1,64}$/.test(name))
    return `role name ${quote(name)} is not allowed: use 1 to 64 of a-z, 0-9, "_" and "-"`;
  const lists = Array.isArray(given) ? { tools: given } : given;
  if (!isRecord(lists)) return `role "${name}" must be a list of patterns, or an object of such lists`;
  const role: Record<RoleFamily, string[]> = { tools: [], prompts: [], resources: [] };
  for (const [key, list] of Object.entries(lists)) {
    const family = ROLE_FAMILIES.find((known) => known === key);
    if (!family) return `role "${name}" has the key ${quote(key)}: use "tools", "prompts" or "resources"`;
    if (!Array.isArray(list) || list.some((pattern) => typeof pattern !== 'string'))
      return `the ${family} of role "${name}" must be a list of strings`;
    if (list.length > PATTERNS_PER_LIST)
      return `role "${name}" has ${list.length} patterns for ${family}: a list holds at most ${PATTERNS_PER_LIST}`;
    const long = list.find((pattern) => pattern.length > PATTERN_LENGTH);
    if (long) return `the pattern ${quote(long)} of role "${name}" is over ${PATTERN_LENGTH} characters long`;
    role[family] = list;
  }
  return { name, ...role };
}

async function findPatternFault(roles: DeclaredRoles): Promise<string | undefined> {
  const all = roles.flatMap((role) =>
    ROLE_FAMILIES.flatMap((family) => role[family].map((text) => ({ role, family, text }))),
  );
  if (all.length > MAX_PATTERNS) return `declare at most ${MAX_PATTERNS} patterns in all roles together`;
  const compiled = new Set<string>();
  let totalSize = 0;
  for (const { role, family, text } of all) {
    const pattern = readPattern(text, family);
    if (pattern.kind !== 'expression' || compiled.has(pattern.source)) continue;
    if (compiled.add(pattern.source).size > MAX_EXPRESSIONS)
      return `declare at most ${MAX_EXPRESSIONS} regular expressions; exact names and "prefix_*" do not count`;
    const which = `the pattern ${quote(text, PATTERN_LENGTH)} of role "${role.name}"`;
    totalSize += estimateSize(pattern.source);
    if (totalSize > MAX_TOTAL_SIZE)
      return `${which} makes the regular expressions longer than ${MAX_TOTAL_SIZE} characters with their repeats written out: use "+" in place of large counts`;
    await yieldToCalls();
    // Loads the engine. A failure to is ours and may pass, so it must reject rather than blame the pattern.
    if (compiled.size === 1) compileExpression('');
    try {
      compileExpression(pattern.source);
    } catch (error) {
      return `${which} does not compile (${printable(messageOf(error))}). Flags, lookarounds and backreferences are not supported`;
    }
  }
  return undefined;
}
