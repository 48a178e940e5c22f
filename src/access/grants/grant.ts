// A grant is one consent: a client or a token, and the rules that say what it may use. `covers` is the check that
// every call passes.
import type { Selectable } from 'kysely';
import { isLoopbackHost } from '../../platform/loopback.js';
import { OWNER_ID, type Tables } from '../../store/tables.js';
import type { Caller } from '../../upstreams/upstream.js';
import {
  appliesTo,
  expandProfiles,
  type Grantable,
  isInProfile,
  listGrantedRoles,
  type Profiles,
  permits,
  type Rule,
} from './rules.js';

/** A ceiling is a list of rules, set for a user or a group, that limits all of a user's grants. There may be none. */
export type Ceilings = readonly (readonly Rule[])[];

/** This is a grant in the form that the call path needs. */
export interface Grant {
  readonly id: string;
  readonly userID: string;
  /** An OAuth grant is for one URL of the gateway. Any other works at all of them. */
  readonly audience: string | null;
  readonly caller: Caller;
  /** Servers are told this name as `hub/principal`. It names the token for an agent token, and otherwise the user. */
  readonly principal: string;
  /** The user consented to these rules. They decide nothing alone, so use `covers`. */
  readonly rules: readonly Rule[];
  readonly ceilings: Ceilings;
  /** At `/mcp/NAME` this is NAME, the profile or server to which the grant is narrowed. */
  readonly path: string | undefined;
  /** These are the profiles that its rules, ceilings and ask rules name. The restrictions of each apply. */
  readonly profiles: readonly string[];
  /** Grants with the same rules and ceilings have the same key, and can share their lists. */
  readonly rulesKey: string;
  /** The calls that are held for approval, beside those that a server's `ask` names. */
  readonly askRules: readonly Rule[];
  readonly verifyOnDevice: boolean;
  readonly callsPerMinute: number | undefined;
  /** Search mode: its client is given tools to search with in place of the list. */
  readonly search: boolean;
}

export type GrantRow = Selectable<Tables['grants']>;

/** A grant is given for one URL and command line, and only a gateway that has the same ones honours it. */
export interface Setup {
  /** `<origin>/mcp` */
  readonly audience: string;
  /** A hash of the command line after `serve --`, or empty for a config file. */
  readonly commandLine: string;
}

type CallerColumns = Pick<GrantRow, 'kind' | 'name' | 'clientId' | 'redirectUri' | 'parentSession'>;

type TermColumns = Pick<GrantRow, 'rules' | 'askRules' | 'verifyOnDevice' | 'callsPerMinute' | 'search'>;

export function toGrant(
  row: CallerColumns &
    TermColumns &
    Pick<GrantRow, 'id' | 'userId' | 'audience' | 'path'> & { ceilings: string },
): Grant {
  const rules: Rule[] = JSON.parse(row.rules);
  const ceilings: Ceilings = JSON.parse(row.ceilings);
  const askRules: Rule[] = JSON.parse(row.askRules);
  const named = [...rules, ...ceilings.flat(), ...askRules];
  return {
    id: row.id,
    userID: row.userId,
    audience: row.audience,
    caller: toCaller(row),
    principal: toPrincipal(row),
    rules,
    ceilings,
    path: row.path ?? undefined,
    profiles: [...new Set(named.flatMap((rule) => (rule.kind === 'profile' ? rule.name : [])))],
    rulesKey: row.rules + row.ceilings,
    askRules,
    verifyOnDevice: row.verifyOnDevice === 1,
    callsPerMinute: row.callsPerMinute ?? undefined,
    search: row.search === 1,
  };
}

/** Names the quota that a grant uses. Users other than the owner can make grants at will, so all of theirs share one. */
export function quotaKeyOf({ id, userID }: Pick<Grant, 'id' | 'userID'>): string {
  return userID === OWNER_ID ? id : `user:${userID}`;
}

/** These parts of a grant say what it covers. */
export type Reach = Pick<Grant, 'rules' | 'ceilings'> & Partial<Pick<Grant, 'path'>>;

/** Tells whether the grant's rules, each of its ceilings and its path all cover a tool, prompt or resource. */
export function covers({ rules, ceilings, path }: Reach, item: Grantable): boolean {
  const isOnPath = path === undefined || path === item.server || isInProfile(path, item);
  return isOnPath && permits(rules, item) && isWithin(ceilings, item);
}

export function isWithin(ceilings: Ceilings, item: Grantable): boolean {
  for (const ceiling of ceilings) if (!permits(ceiling, item)) return false;
  return true;
}

/** Checks that the grant's rules, every ceiling and its path have some rule for a server. */
export function mayReach(grant: Reach, server: string, profiles: Profiles): boolean {
  return listLimits(grant, profiles).every((rules) =>
    rules.some((rule) => rule.kind === 'everything' || ('server' in rule && appliesTo(rule, server))),
  );
}

/** The roles that a grant holds whole on one server: those that all its limits give, by name or as part of `all`. */
export function listHeldRoles(grant: Reach, server: string, profiles: Profiles): string[] {
  return listLimits(grant, profiles)
    .map((rules) => listGrantedRoles(rules, server))
    .reduce((held, allowed) => {
      if (allowed.includes('all')) return held;
      return held.includes('all') ? allowed : held.filter((role) => allowed.includes(role));
    });
}

/** The rule that stands for all that `/mcp/NAME` serves. */
export function toPathRule(path: string, profiles: Profiles): Rule {
  return profiles.has(path) ? { kind: 'profile', name: path } : { kind: 'role', server: path, role: 'all' };
}

/** Lists each list of rules that must cover what the grant uses, with its profiles written out. */
export function listLimits({ rules, ceilings, path }: Reach, profiles: Profiles): Ceilings {
  const limits = [rules, ...ceilings, ...(path === undefined ? [] : [[toPathRule(path, profiles)]])];
  return limits.map((list) =>
    list.some(({ kind }) => kind === 'profile') ? expandProfiles(list, profiles) : list,
  );
}

/** `sa` is a service account. Neither a user's name nor a token's has a `/`, so no two principals are alike. */
function toPrincipal({ kind, name, userId }: Pick<GrantRow, 'kind' | 'name' | 'userId'>): string {
  if (kind !== 'agent') return `user:${userId}`;
  return userId === OWNER_ID ? `sa:${name}` : `sa:${userId}/${name}`;
}

function toCaller({ kind, name, clientId, redirectUri, parentSession }: CallerColumns): Caller {
  if (kind === 'local') return { kind, name, parentSession: parentSession ?? undefined };
  return clientId === null
    ? { kind: 'agent', name }
    : { kind: 'oauth', name, clientID: clientId, redirectHost: findWebHost(redirectUri ?? '') };
}

/** The host of an https redirect URI. Any app on the user's device can receive every other kind. */
export function findWebHost(redirectURI: string): string | undefined {
  const url = URL.parse(redirectURI);
  return url?.protocol === 'https:' && !isLoopbackHost(url.hostname) ? url.host : undefined;
}

export function fitsSetup(grant: Pick<GrantRow, 'kind' | 'audience' | 'commandLine'>, setup: Setup): boolean {
  // The owner's own client is served whatever the owner serves.
  if (grant.kind === 'local') return true;
  return grant.commandLine === setup.commandLine && fitsAudience(grant, setup.audience);
}

/** The local URL counts as one, whatever its port and however loopback is spelled. */
export function fitsAudience({ audience }: Pick<Grant, 'audience'>, served: string): boolean {
  // Only loopback may be served over plain http.
  return (
    audience === null || audience === served || (audience.startsWith('http:') && served.startsWith('http:'))
  );
}
