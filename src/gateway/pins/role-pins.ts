// Pins for the roles that a server declares.
import type { CommonServerConfig } from '../../config/config.js';
import type { DeclaredRole, DeclaredRoles } from '../../upstreams/declared-roles.js';
import type { Listing } from '../../upstreams/upstream.js';
import { ROLE_MARK } from '../catalog/definition-checks.js';
import { isAccepted, type Pin, type Pins, toPin } from './pins.js';

/** How a listing's declared roles differ from the accepted ones. */
export interface RoleDifferences {
  readonly changed: readonly Pin[];
  /** The names of accepted roles that are no longer declared. */
  readonly dropped: readonly string[];
}

/** The built-in roles that a declared one replaces. `prompts` can be written as a declaration, and `read` cannot. */
const BUILT_IN_PINS: readonly Pin[] = [
  toPin(`${ROLE_MARK}read`, '{"role":"read","builtIn":"read-only tools, and every resource"}'),
  toPin(`${ROLE_MARK}prompts`, '{"role":"prompts","tools":[],"prompts":["*"],"resources":[]}'),
];

/** The role that a pin is of, or undefined if it is a tool's. */
export function roleOf({ tool }: Pick<Pin, 'tool'>): string | undefined {
  return tool.startsWith(ROLE_MARK) ? tool.slice(ROLE_MARK.length) : undefined;
}

export function readRolePins({ declaredRoles = [] }: Listing): Pin[] {
  const sort = (patterns: readonly string[]): string[] => [...new Set(patterns)].sort();
  return declaredRoles.map(({ name, tools, prompts, resources }) =>
    toPin(
      ROLE_MARK + name,
      JSON.stringify({ role: name, tools: sort(tools), prompts: sort(prompts), resources: sort(resources) }),
    ),
  );
}

/** Returns nothing for the built-in `read`. */
export function toDeclaredRole({ definition }: Pin): DeclaredRole | undefined {
  const { role, builtIn, tools, prompts, resources } = JSON.parse(definition);
  return builtIn ? undefined : { name: role, tools, prompts, resources };
}

/** What a definition is compared with. Until a `read` or `prompts` is declared, that is the built-in one. */
export function findBaseline(pins: Pins | undefined, tool: string): Pin | undefined {
  return pins?.get(tool)?.[0] ?? BUILT_IN_PINS.find((pin) => pin.tool === tool);
}

export function readAcceptedRoles(pins: Pins): DeclaredRoles {
  return listAccepted(pins).flatMap((pin) => toDeclaredRole(pin) ?? []);
}

/** Returns nothing if they are the same. A role that the config replaces is nobody's concern until it counts again. */
export function compareRoles(
  config: CommonServerConfig,
  pins: Pins,
  listing: Listing,
): RoleDifferences | undefined {
  const offered = readRolePins(listing);
  // Dropping a declared `read` or `prompts` brings ours back, which may cover more.
  for (const pin of BUILT_IN_PINS)
    if (pins.has(pin.tool) && !offered.some(({ tool }) => tool === pin.tool)) offered.push(pin);
  const changed = offered.filter((pin) => !isAccepted(pins, pin) && !config.roles.has(roleOf(pin) ?? ''));
  const declared = new Set(offered.map(({ tool }) => tool));
  const dropped = listAccepted(pins).flatMap((pin) => (declared.has(pin.tool) ? [] : (roleOf(pin) ?? [])));
  return changed.length + dropped.length > 0 ? { changed, dropped } : undefined;
}

function listAccepted(pins: Pins): Pin[] {
  return [...pins].flatMap(([tool, versions]) => (tool.startsWith(ROLE_MARK) ? versions.slice(0, 1) : []));
}
