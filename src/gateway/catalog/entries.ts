// The types of the catalog's entries.

import type { Grant } from '../../access/grants/grant.js';
import type { Grantable, Profiles } from '../../access/grants/rules.js';
import type { CommonServerConfig } from '../../config/config.js';
import type { MirroredParam } from '../../mcp/mirrored-headers.js';
import type { Era, Family } from '../../mcp/protocol.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import type { Listing, Needs, Upstream } from '../../upstreams/upstream.js';
import type { Pins } from '../pins/pins.js';
import type { Subject } from '../policy/compile.js';
import type { ProfileCompilation, ProfilePolicies } from '../policy/profiles.js';
import type { ToolRule } from '../policy/rules.js';
import type { ToolChecks } from './definition-checks.js';
import type { ExposedNames } from './exposed-names.js';
import type { ServerRoles } from './server-roles.js';

export interface RunningServer {
  readonly config: CommonServerConfig;
  readonly upstream: Upstream;
}

/** A tool, prompt, resource or resource template in the catalog. */
export interface CatalogEntry extends Grantable {
  readonly family: Family;
  /** For a resource or a template, both names are its URI or pattern, because results point at those. */
  readonly ownName: string;
  readonly exposedName: string;
  readonly description: string;
  /** Whether its server's `ask` names it. Only ever true of a tool or a prompt. */
  readonly asks: boolean;
  /** Each list has those rules of one policy that name it. There are no lists if no rule does. */
  readonly policies: readonly (readonly ToolRule[])[];
  readonly profilePolicies?: ProfilePolicies | undefined;
  /** Only what a policy can name has this. */
  readonly subject?: Subject | undefined;
  /** A tool's definitions: the current one and, if it differs, the accepted one. Empty for anything else. */
  readonly schemas: readonly RawJSON[];
  /** What a grant's ask rules are matched against: all that it is by its current or its accepted definition. */
  readonly claimed: Grantable;
  /** A template has these if its server declares roles, which then judge each URI that is read through it. */
  readonly declaredRoles?: ServerRoles | undefined;
  readonly needs: Needs;
  /** This is set for a tool that runs only as a task, and names the form of task. */
  readonly onlyAsTask?: Era | undefined;
  readonly mirrored: readonly MirroredParam[];
  readonly source: RunningServer;
  /** A definition is absent for a tool that the handshake does not support, and for a `ui://` resource that only a tool names. */
  readonly listed: Readonly<Record<Era, RawJSON>> | undefined;
  /** A tool has this instead if the handshake supports it for local callers alone. */
  readonly listedLocally?: Readonly<Record<Era, RawJSON>> | undefined;
}

/** Returns nothing for an entry that this grant's lists leave out, even if its rules cover it. */
export function definitionFor(
  { listed, listedLocally }: CatalogEntry,
  { caller }: Grant,
): CatalogEntry['listed'] {
  return listed ?? (caller.kind === 'local' ? listedLocally : undefined);
}

/** Tells whether a client that can run these forms of task can use an entry. */
export function isUsableWith({ onlyAsTask }: CatalogEntry, tasks: readonly Era[]): boolean {
  return !onlyAsTask || tasks.includes(onlyAsTask);
}

export const LIST_KINDS = ['tools', 'prompts', 'resources', 'resourceTemplates'] as const;

export type ListKind = (typeof LIST_KINDS)[number];

/** One upstream's entries, each kind by exposed name and in the upstream's order. */
export interface CatalogEntries extends Readonly<Record<ListKind, ReadonlyMap<string, CatalogEntry>>> {
  /** Gives the entry for an unlisted resource that the server has linked to, unless that is hidden. */
  findLinked?(uri: string): CatalogEntry | undefined;
  readonly profiles?: Profiles;
  /** The profiles' rules are compiled against this. */
  readonly compilation?: Omit<ProfileCompilation, 'warn'>;
}

export const NO_ENTRIES: CatalogEntries = {
  tools: new Map(),
  prompts: new Map(),
  resources: new Map(),
  resourceTemplates: new Map(),
};

/** What one server's entries are built from. */
export interface EntrySource {
  readonly source: RunningServer;
  readonly listing: Listing;
  readonly names: Readonly<Record<'tool' | 'prompt', ExposedNames>>;
  /** Without them, every definition counts as accepted. */
  readonly pins: Pins | undefined;
  /** It has the results of the server's last build. */
  readonly checks?: ToolChecks;
  warn(problem: string): void;
}
