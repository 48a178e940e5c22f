// The policy step of a call: it decides whether the call is sent, held for approval or denied, and says why.
import type { Grant } from '../../access/grants/grant.js';
import { formatRule, permits } from '../../access/grants/rules.js';
import type { CommonServerConfig } from '../../config/config.js';
import type { Verdict } from '../../config/schema/policy.js';
import { findFileView } from '../../config/servers/file-view.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import { quote } from '../../platform/text.js';
import type { Listing } from '../../upstreams/upstream.js';
import type { AuthorizedCall } from '../authorize.js';
import type { CatalogEntry } from '../catalog/entries.js';
import { Restrictions } from '../catalog/restrictions.js';
import type { Continuation } from '../continuations.js';
import { CallArguments } from './arguments.js';
import { compilePolicy, type Subject } from './compile.js';
import { findRuling, type ToolRule } from './rules.js';

interface Judgement {
  readonly verdict: Verdict;
  /** This names the rule that decided, as the audit trail and the approval page show it. */
  readonly rule: string | undefined;
}

/** These parts of a grant restrict its calls. */
export type Restricted = Pick<Grant, 'askRules' | 'profiles' | 'path'>;

export const NO_RESTRICTIONS: Restricted = { askRules: [], profiles: [], path: undefined };

const UNRESTRICTED: Judgement = { verdict: 'allow', rule: undefined };
const SERVER_ASKS: Judgement = { verdict: 'ask', rule: 'the server\'s "ask"' };
const STRICTNESS = { allow: 0, ask: 1, deny: 2 };

/** Judges one round of a call. Every round is judged anew, since the rules and the files may have changed. */
export function judgeRound(
  { grant, request, entry }: AuthorizedCall,
  continuation?: Continuation,
): Judgement {
  if (request.method !== 'tools/call' && request.method !== 'prompts/get') return UNRESTRICTED;
  const judgement = judgeCall(grant, entry, request.params.get('arguments') ?? '{}');
  if (judgement.verdict === 'deny') return judgement;
  // A call that was held has its approval checked in every later round.
  if (continuation?.approval) return { ...judgement, verdict: 'ask' };
  // A parked call is already running in a legacy server, and only gets its input. Any other round sends the call anew.
  return continuation?.parked === undefined ? judgement : { ...judgement, verdict: 'allow' };
}

/** Without `args`, it gives a verdict that is strict enough for any arguments. */
export function judgeCall(grant: Restricted, entry: CatalogEntry, args?: RawJSON): Judgement {
  const byConfig = judgeByProfiles(grant, entry, args, judgeByServer(entry.source.config, entry, args));
  if (byConfig.verdict !== 'allow') return byConfig;
  // `claimed` covers both the current and the pinned definition, so that a server cannot escape a rule by changing one.
  const askRule = grant.askRules.find((rule) => permits([rule], entry.claimed));
  return askRule ? { verdict: 'ask', rule: `the grant's ask rule ${quote(formatRule(askRule))}` } : byConfig;
}

/** The strictest verdict wins. Nobody knows what a profile that is gone would have said, so it denies. */
function judgeByProfiles(
  grant: Restricted,
  entry: CatalogEntry,
  raw: RawJSON | undefined,
  byServer: Judgement,
): Judgement {
  let judgement = byServer;
  let args: CallArguments | undefined;
  for (const name of listProfiles(grant, entry)) {
    if (!entry.profiles?.has(name))
      return { verdict: 'deny', rule: `the profile ${quote(name)}, which is removed or faulty` };
    for (const rules of entry.profilePolicies?.get(name) ?? []) {
      if (raw !== undefined) args ??= new CallArguments(raw, findFileView(entry.source.config));
      judgement = pickStricter(judgement, judgeByList(rules, args) ?? UNRESTRICTED);
    }
  }
  return judgement;
}

function listProfiles({ profiles, path }: Restricted, { server }: CatalogEntry): readonly string[] {
  return path === undefined || path === server ? profiles : [...profiles, path];
}

/** Lists the server's and the profiles' lists of rules for an entry. */
export function listPolicies(grant: Restricted, entry: CatalogEntry): CatalogEntry['policies'] {
  return [
    ...entry.policies,
    ...listProfiles(grant, entry).flatMap((name) => entry.profilePolicies?.get(name) ?? []),
  ];
}

/** Judges what does the work of a tool that writes, without being a call of it. The tool may be hidden. */
export function judgeAnyCall(config: CommonServerConfig, listing: Listing, ownName: string): Judgement {
  const restrictions = new Restrictions(config, listing);
  const subject: Subject = { kind: 'tool', ownName, isReadOnly: false, isNew: false, definitions: [] };
  const policies = [config.policy, ...(config.formerPolicies ?? [])].map(
    (policy) => compilePolicy(policy, { restrictions, subjects: [subject], warn() {} }).get(subject) ?? [],
  );
  return judgeByServer(config, { policies, asks: restrictions.asks('tool', ownName, false) });
}

/** The strictest verdict of the server's lists wins. Where no rule of a list matches, the server's `ask` applies. */
function judgeByServer(
  config: CommonServerConfig,
  { policies, asks }: Pick<CatalogEntry, 'policies' | 'asks'>,
  raw?: RawJSON,
): Judgement {
  const fallback = asks ? SERVER_ASKS : UNRESTRICTED;
  if (policies.length === 0) return fallback;
  const args = raw === undefined ? undefined : new CallArguments(raw, findFileView(config));
  return policies.map((rules) => judgeByList(rules, args) ?? fallback).reduce(pickStricter);
}

function pickStricter(a: Judgement, b: Judgement): Judgement {
  return STRICTNESS[b.verdict] > STRICTNESS[a.verdict] ? b : a;
}

function judgeByList(rules: readonly ToolRule[], args: CallArguments | undefined): Judgement | undefined {
  const ruling = findRuling(rules, args);
  if (!ruling) return undefined;
  const { rule, doubt } = ruling;
  return { verdict: rule.verdict, rule: doubt ? `${rule.name} (${doubt})` : rule.name };
}
