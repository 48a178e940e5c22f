// `gatehouse grants` lists, edits and revokes grants.
import { formatRule } from '../../access/grants/rules.js';
import { describeGrants, type ListedGrant } from '../../admin/grant-listings.js';
import { amendRules, editGrant, noSuchGrant, revokeGrantByID } from '../../admin/grants.js';
import { withInstallation } from '../../admin/installation.js';
import { loadKnownServers } from '../../admin/known-servers.js';
import { dropAbandonedLocalGrants } from '../../auth/local-grants.js';
import type { Config } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { warnIfWider } from '../support/ceilings.js';
import { formatTime, sayListing } from '../support/print.js';
import { readRateLimit, readRules } from '../support/rules.js';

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
        'LAST USED': ({ lastUsedAt }) => (lastUsedAt ? formatTime(lastUsedAt) : 'never'),
        RULES: formatRules,
      },
    });
  });
}

export function revoke(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    if (!(await revokeGrantByID(installation, id))) throw noSuchGrant(id);
    output.say(`Revoked grant ${id}.`);
  });
}

export function formatRules(grant: ListedGrant): string {
  const { rules, bounded, ask, askedBecause, allowances, callsPerMinute, search, active } = grant;
  return (
    (rules.join(' ') || '(nothing)') +
    (grant.path === null ? '' : `, at /mcp/${grant.path}`) +
    (bounded ? '  (bounded by a ceiling)' : '') +
    (ask.length > 0 ? `  (asks: ${ask.join(' ')})` : '') +
    (askedBecause ? `  (until you edit its rules: ${askedBecause})` : '') +
    allowances.map(({ id, server, tool }) => `  (allowance ${id}: ${server}/${tool})`).join('') +
    (callsPerMinute ? `  (${plural(callsPerMinute, 'call')} a minute)` : '') +
    (search ? '  (search mode)' : '') +
    (active ? '' : '  (inactive: given for another URL or command line)')
  );
}

interface EditOptions {
  readonly allow?: string[];
  readonly add?: string[];
  readonly remove?: string[];
  /** `--no-ask` makes this false. */
  readonly ask?: string[] | false;
  readonly label?: string;
  readonly verifyOnDevice?: boolean;
  readonly callsPerMinute?: string | false;
  readonly search?: boolean;
}

export function edit(config: Config, options: EditOptions, output: Output, id: string): Promise<void> {
  const { allow, add, remove, ask, label, verifyOnDevice, callsPerMinute, search } = options;
  if (
    [allow, add, remove, ask, label, verifyOnDevice, callsPerMinute, search].every(
      (value) => value === undefined,
    )
  ) {
    throw new OperatorError('say what to change; "gatehouse grants edit --help" lists the options.', 2);
  }
  return withInstallation(config, output, async (installation) => {
    const known = await loadKnownServers(installation);
    const given = readRules(allow ?? add ?? [], known, output);
    let rules = allow && given;
    const changes = {
      askRules: ask === undefined ? undefined : readRules(ask || [], known, output, 'ask'),
      label: label === undefined ? undefined : label.slice(0, 64) || null,
      verifyOnDevice,
      search,
      callsPerMinute: callsPerMinute === false ? null : readRateLimit(callsPerMinute),
    };
    const { kind, user, endedAutomaticAsks } = await editGrant(installation, id, (grant) => {
      if (add ?? remove) rules = amendRules(grant, given, remove ?? []);
      return { ...changes, rules };
    });
    output.say(`Edited grant ${id}. Some clients must refresh their tool list to see a change of rules.`);
    if (rules && !allow) output.say(`It may now use: ${rules.map(formatRule).join(' ') || 'nothing'}`);
    if (endedAutomaticAsks.length > 0)
      output.say(
        `It is no longer asked about every call to ${endedAutomaticAsks.map((name) => quote(name)).join(', ')}; its ask rules alone apply.`,
      );
    if (kind === 'local' && rules)
      output.warn(
        'these rules last for this run. To keep them, change --allow of "gatehouse stdio" in the client\'s config.',
      );
    if (rules) warnIfWider(output, rules, user);
  });
}
