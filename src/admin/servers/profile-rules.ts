// A profile's rules name servers in the config's text, so this module edits them when a server is renamed or removed.
import { parseProfileRule } from '../../access/grants/profiles.js';
import type { Config } from '../../config/config.js';
import { type ConfigDraft, replaceText, setEntryKey } from '../../config/edit/draft.js';
import { listWrittenProfiles } from '../../config/profiles.js';
import { PROFILE } from '../../config/schema/profiles.js';
import { findValue } from '../../config/table.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';

/** `/mcp/NAME` could not serve both. */
export function refuseProfileName(
  { profiles }: { readonly profiles: ReadonlyMap<string, unknown> },
  server: string,
): void {
  if (profiles.has(server))
    throw new OperatorError(`there is a profile ${quote(server)}; choose another name for the server.`);
}

export function renameInProfiles(draft: ConfigDraft, config: Config, from: string, to: string): ConfigDraft {
  const rules = listRuleLists(draft).flatMap(({ items }) => items.map(readRule));
  return [...new Set(rules)]
    .filter((rule) => isAbout(rule, from, config))
    .reduce(
      (edited, rule) => replaceText(edited, 'profiles', rule, renameInRule(rule, config, from, to)),
      draft,
    );
}

export function renameInRule(rule: string, config: Config, from: string, to: string): string {
  return isAbout(rule, from, config) ? to + rule.slice(from.length) : rule;
}

export function removeFromProfiles(draft: ConfigDraft, config: Config, server: string): ConfigDraft {
  return listRuleLists(draft).reduce((edited, { name, key, items }) => {
    const kept = items.filter((item) => !isAbout(readRule(item), server, config));
    return kept.length === items.length ? edited : setEntryKey(edited, ['profiles', name], key, kept);
  }, draft);
}

/** It includes those of faulty profiles, which must not come back with a rule for another server. */
function listRuleLists({ root, path }: ConfigDraft): { name: string; key: string; items: unknown[] }[] {
  return listWrittenProfiles(root, path).flatMap(([name, profile]) =>
    Object.keys(PROFILE).flatMap((key) => {
      const items = findValue(profile, [key]);
      return Array.isArray(items) ? { name, key, items } : [];
    }),
  );
}

function readRule(item: unknown): string {
  return String(findValue(item, ['tool']) ?? item);
}

function isAbout(rule: string, server: string, { servers }: Config): boolean {
  return parseProfileRule(rule, [server, ...servers.map(({ name }) => name)]).server === server;
}
