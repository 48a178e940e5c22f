import { isRecord } from '../mcp/raw-json.js';
import { quote } from '../platform/text.js';

export const ROLE_FAMILIES = ['tools', 'prompts', 'resources'] as const;

export type RoleFamily = (typeof ROLE_FAMILIES)[number];

/** Patterns over own names, URIs and templates, as the service wrote them. */
export type RolePatterns = Readonly<Record<RoleFamily, readonly string[]>>;

export interface DeclaredRole extends RolePatterns {
  readonly name: string;
}

/** Plain data. It is a list because `__proto__` is a legal role name. */
export type DeclaredRoles = readonly DeclaredRole[];

/** Reads the `roles` of a `hub/register`. A fault is for the service's author, and says how to fix it. */
export async function readDeclaredRoles(
  value: unknown,
): Promise<{ roles: DeclaredRoles } | { fault: string }> {
  if (value === undefined || value === null) return { roles: [] };
  if (!isRecord(value)) return { fault: 'roles must be an object, such as {"viewer":["list_*"]}' };
  const roles: DeclaredRole[] = [];
  for (const [name, given] of Object.entries(value)) {
    if (!/^[a-z0-9_-]{1,64}$/.test(name) || name === 'all')
      return { fault: `role name ${quote(name)} is not allowed` };
    const lists = Array.isArray(given) ? { tools: given } : given;
    if (!isRecord(lists)) return { fault: `role ${name} must be a list of patterns` };
    const read = (family: RoleFamily): string[] =>
      [lists[family]].flat().filter((item) => typeof item === 'string');
    roles.push({ name, tools: read('tools'), prompts: read('prompts'), resources: read('resources') });
  }
  return { roles };
}
