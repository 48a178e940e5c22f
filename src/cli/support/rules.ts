// This module reads the rules and the rate limit that a command is given, and says how to correct a mistake.
import { RATE_LIMIT_RANGE, tryParseRateLimit } from '../../access/grants/restrictions.js';
import type { Rule } from '../../access/grants/rules.js';
import type { KnownServers } from '../../admin/known-servers.js';
import { validateRule } from '../../admin/rules.js';
import { WEBHOOKS_SERVER } from '../../config/schema/webhooks.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';

export function readRules(
  texts: readonly string[],
  known: KnownServers,
  output: Output,
  purpose: 'allow' | 'ask' = 'allow',
): Rule[] {
  return texts.map((text) => {
    const result = validateRule(text, known);
    if (result.kind === 'malformed')
      throw new OperatorError(`${quote(text)} is not a rule. ${advise(text, known)}`, 2);
    // A name may have a comma or a space, so this is only a warning.
    if (isList(text, known.servers))
      output.warn(`warning: ${quote(text)} is read as one rule. Give each rule as an argument of its own.`);
    if (result.kind !== 'valid') {
      const isInbox = result.kind === 'unknown server' && result.server === WEBHOOKS_SERVER;
      const hint = isInbox ? ' For the inbox, add "webhooks": {} to the config.' : '';
      throw new OperatorError(`the rule ${result.problem}.${hint}`, 2);
    }
    const warning = known.findWarning(result.rule, purpose);
    if (warning) output.warn(`warning: ${warning}`);
    return result.rule;
  });
}

export function readRateLimit(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const limit = tryParseRateLimit(text);
  if (!limit) throw new OperatorError(`--calls-per-minute must be ${RATE_LIMIT_RANGE}.`, 2);
  return limit;
}

function isList(text: string, servers: readonly string[]): boolean {
  const [, ...others] = text.split(/[,\s]+/);
  return others.some((part) =>
    servers.some((name) => part.startsWith(`${name}:`) || part.startsWith(`${name}/`)),
  );
}

/** Guesses what was meant by a server's name alone, or by a tool's name as clients see it. */
function advise(text: string, known: KnownServers): string {
  if (known.servers.includes(text)) return `Write SERVER:ROLE, such as ${text}:read or ${text}:all.`;
  if (known.profiles.includes(text)) return `For that profile, write @${text}.`;
  const rule = known.findToolRule(text);
  if (rule !== undefined) return `For that tool, write ${quote(rule)}.`;
  return "Write '*', @PROFILE, SERVER:ROLE or 'SERVER/GLOB', in quotes so that the shell leaves a * alone.";
}
