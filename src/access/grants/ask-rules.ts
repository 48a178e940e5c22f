// A grant's ask rules are written by a person, or added automatically when a server that one of them names has
// vanished. This module tells the two kinds apart.
import { quoteSome } from '../../platform/text.js';
import { isAutomatic, type Rule } from './rules.js';

const NAMES_SHOWN = 8;

/** Lists the servers whose calls are held only because one of the grant's ask rules names a vanished server. */
export function listAutomaticAskServers(askRules: readonly Rule[]): string[] {
  return [...new Set(askRules.flatMap((rule) => ('server' in rule && isAutomatic(rule) ? rule.server : [])))];
}

/** Says why a grant has automatic ask rules, if it has any. */
export function explainAutomaticAskRules(askRules: readonly Rule[]): string | undefined {
  const vanished = [...new Set(askRules.flatMap((rule) => ('server' in rule ? (rule.addedFor ?? []) : [])))];
  if (vanished.length === 0) return undefined;
  return (
    `${quoteSome(vanished, NAMES_SHOWN)} ${vanished.length > 1 ? 'are' : 'is'} gone, so every call to a server added since ` +
    `needs approval: ${quoteSome(listAutomaticAskServers(askRules), NAMES_SHOWN)}`
  );
}

/** Lists the ask rules that a person wrote. */
export function listWrittenAskRules(askRules: readonly Rule[]): Rule[] {
  return askRules.filter((rule) => !isAutomatic(rule));
}

/** Once a person has saved them, ask rules mean the servers that have those names now. */
export function confirmAskRules(askRules: readonly Rule[]): Rule[] {
  return askRules.map((rule) => {
    if (!('server' in rule)) return rule;
    const { addedFor: _addedFor, wasReplaced: _wasReplaced, ...confirmed } = rule;
    return confirmed;
  });
}
