// `gatehouse grants` lists, edits and revokes grants.
import {
  explainAutomaticAskRules,
  listAutomaticAskServers,
  listWrittenAskRules,
} from '../../access/grants/ask-rules.js';
import { fitsSetup, type GrantRow } from '../../access/grants/grant.js';
import { editGrant, findGrant, listGrants, revokeGrant } from '../../access/grants/grant-store.js';
import { isWiderThan } from '../../access/grants/rule-comparison.js';
import { formatRule, type Rule } from '../../access/grants/rules.js';
import { listUsers, requireUser } from '../../access/users/user-store.js';
import { type Installation, withInstallation } from '../../admin/installation.js';
import { loadKnownServers } from '../../admin/known-servers.js';
import { dropAbandonedLocalGrants } from '../../auth/local-grants.js';
import { describeDestination } from '../../auth/oauth/sign-ins.js';
import type { Config } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { warnIfWider } from '../support/ceilings.js';
import { formatTime, sayListing } from '../support/print.js';
import { readRateLimit, readRules } from '../support/rules.js';

interface ListedGrant {
  readonly id: string;
  readonly kind: GrantRow['kind'];
  readonly name: string;
  readonly user: string;
  readonly clientId: string | null;
  readonly returnsTo: string | null;
  readonly label: string | null;
  readonly rules: readonly string[];
  /** Whether its user's ceiling may cut something off those rules. */
  readonly bounded: boolean;
  readonly ask: readonly string[];
  /** The servers whose every call is held, because an ask rule names a server that vanished before they came. */
  readonly askedAbout: readonly string[];
  readonly askedBecause: string | null;
  readonly verifyOnDevice: boolean;
  readonly callsPerMinute: number | null;
  readonly search: boolean;
  readonly lastUsedAt: string | null;
  /** False if it was given for another public URL or command line than the one last served. */
  readonly active: boolean;
  readonly createdAt: string;
  readonly expiresAt: string | null;
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    await dropAbandonedLocalGrants({ ...installation, dataDir: config.dataDir });
    sayListing(output, await describeGrants(installation), {
      json,
      empty: 'No grants yet. One is made each time you approve a client or create a token.',
      columns: {
        ID: ({ id }) => id,
        USER: ({ user }) => user,
        CLIENT: ({ name, label }) => quote(label ?? name),
        'RETURNS TO': ({ kind, returnsTo }) =>
          returnsTo ??
          (kind === 'local' ? '(local client)' : kind === 'agent' ? '(agent token)' : '(dashboard)'),
        SINCE: ({ createdAt }) => formatTime(createdAt),
        RULES: formatRules,
      },
    });
  });
}

export function revoke(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return withInstallation(config, output, async ({ store, clock }) => {
    if (!(await revokeGrant(store, id, 'revoked', clock.now()))) {
      throw new OperatorError(
        `no grant ${quote(id)} is in force. "gatehouse grants list" shows those that are.`,
      );
    }
    output.say(`Revoked grant ${id}.`);
  });
}

export async function describeGrants({ store, clock, serving }: Installation): Promise<ListedGrant[]> {
  const setup = serving && { audience: `${serving.origin}/mcp`, commandLine: serving.commandLine };
  const grants = (await listGrants(store.db)).filter(
    ({ expiresAt }) => (expiresAt ?? Infinity) > clock.now(),
  );
  const ceilings = new Map((await listUsers(store.db)).map((user) => [user.id, user.ceilings]));
  return grants.map((grant) => ({
    id: grant.id,
    kind: grant.kind,
    name: grant.name,
    user: grant.userId,
    clientId: grant.clientId,
    returnsTo: grant.redirectUri === null ? null : describeDestination(grant.redirectUri),
    rules: (JSON.parse(grant.rules) as Rule[]).map(formatRule),
    bounded: isWiderThan(JSON.parse(grant.rules), ceilings.get(grant.userId) ?? [[]]),
    label: grant.label,
    ask: listWrittenAskRules(JSON.parse(grant.askRules)).map(formatRule),
    askedAbout: listAutomaticAskServers(JSON.parse(grant.askRules)),
    askedBecause: explainAutomaticAskRules(JSON.parse(grant.askRules)) ?? null,
    verifyOnDevice: grant.verifyOnDevice === 1,
    callsPerMinute: grant.callsPerMinute,
    search: grant.search === 1,
    lastUsedAt: grant.lastUsedAt === null ? null : new Date(grant.lastUsedAt).toISOString(),
    active: !setup || grant.commandLine === null || fitsSetup(grant, setup),
    createdAt: new Date(grant.createdAt).toISOString(),
    expiresAt: grant.expiresAt === null ? null : new Date(grant.expiresAt).toISOString(),
  }));
}

export function formatRules(grant: ListedGrant): string {
  const { rules, bounded, ask, askedBecause, callsPerMinute, search, active } = grant;
  return (
    (rules.join(' ') || '(nothing)') +
    (bounded ? '  (bounded by a ceiling)' : '') +
    (ask.length > 0 ? `  (asks: ${ask.join(' ')})` : '') +
    (askedBecause ? `  (until you edit its rules: ${askedBecause})` : '') +
    (callsPerMinute ? `  (${plural(callsPerMinute, 'call')} a minute)` : '') +
    (search ? '  (search mode)' : '') +
    (active ? '' : '  (inactive: given for another URL or command line)')
  );
}

interface EditOptions {
  readonly allow?: string[];
  /** False for `--no-ask`. */
  readonly ask?: string[] | false;
  readonly label?: string;
  readonly verifyOnDevice?: boolean;
  readonly callsPerMinute?: string | false;
  readonly search?: boolean;
}

export function edit(config: Config, options: EditOptions, output: Output, id: string): Promise<void> {
  const { allow, ask, label, verifyOnDevice, callsPerMinute, search } = options;
  if ([allow, ask, label, verifyOnDevice, callsPerMinute, search].every((value) => value === undefined)) {
    throw new OperatorError('say what to change; "gatehouse grants edit --help" lists the options.', 2);
  }
  return withInstallation(config, output, async ({ store, clock, serving }) => {
    const known = await loadKnownServers({ store, config, serving });
    const changes = {
      rules: allow && readRules(allow, known, output),
      askRules: ask === undefined ? undefined : readRules(ask || [], known, output, 'ask'),
      label: label === undefined ? undefined : label.slice(0, 64) || null,
      verifyOnDevice,
      search,
      callsPerMinute: callsPerMinute === false ? null : readRateLimit(callsPerMinute),
    };
    const before = await findGrant(store.db, id);
    if (!(await editGrant(store, id, changes, clock.now()))) {
      throw new OperatorError(
        `no grant ${quote(id)} is in force. "gatehouse grants list" shows those that are.`,
      );
    }
    output.say(`Edited grant ${id}. Some clients must refresh their tool list to see a change of rules.`);
    const askedAbout = listAutomaticAskServers(JSON.parse(before?.askRules ?? '[]'));
    if (askedAbout.length > 0 && (changes.rules || changes.askRules))
      output.say(
        `It is no longer asked about every call to ${askedAbout.map((name) => quote(name)).join(', ')}; its ask rules alone apply.`,
      );
    const grant = await findGrant(store.db, id);
    if (grant?.kind === 'local' && changes.rules)
      output.warn(
        'these rules last for this run. To keep them, change --allow of "gatehouse stdio" in the client\'s config.',
      );
    if (grant && changes.rules) warnIfWider(output, changes.rules, await requireUser(store.db, grant.userId));
  });
}
