// This module explains the verdict that a call would get, without making the call.
import { covers, toGrant } from '../access/grants/grant.js';
import { findGrant } from '../access/grants/grant-store.js';
import type { Verdict } from '../config/schema/policy.js';
import { findFileView } from '../config/servers/file-view.js';
import { findAllowance } from '../gateway/approvals/allowances.js';
import type { CatalogEntry } from '../gateway/catalog/entries.js';
import { CallArguments } from '../gateway/policy/arguments.js';
import { findRuling, matchRule } from '../gateway/policy/rules.js';
import { judgeCall, NO_RESTRICTIONS } from '../gateway/policy/verdict.js';
import type { RawJSON } from '../mcp/raw-json.js';
import { noSuchGrant } from './grants.js';
import { findKeyring, type Installation } from './installation.js';

export interface Explanation {
  readonly verdict: Verdict;
  /** It is null if nothing restricts the call. */
  readonly decidedBy: string | null;
  /** These are the rules that name the tool, up to the one that matches. */
  readonly rules: readonly { number: number; then: Verdict; matches: boolean; doubt: string | null }[];
}

export async function explainVerdict(
  installation: Installation,
  entry: CatalogEntry,
  raw: RawJSON,
  grantID: string | undefined,
): Promise<Explanation> {
  const [list = []] = entry.policies;
  const args = new CallArguments(raw, findFileView(entry.source.config));
  const decisive = findRuling(list, args)?.rule;
  const rules = list
    .filter(({ number }) => number <= (decisive?.number ?? Infinity))
    .map((rule) => {
      const finding = matchRule(rule, args);
      const doubt = typeof finding === 'string' ? finding : null;
      return { number: rule.number, then: rule.verdict, matches: rule === decisive, doubt };
    });

  const grant = grantID === undefined ? undefined : await requireGrant(installation, grantID);
  if (grant && !covers(grant, entry))
    return { verdict: 'deny', decidedBy: 'the grant, which does not cover it', rules: [] };
  const { verdict, rule = null } = judgeCall(grant ?? NO_RESTRICTIONS, entry, raw);
  const keyring = verdict === 'ask' && grant && (await findKeyring(installation));
  const allowance = keyring && (await findAllowance({ ...installation, keyring }, { grant, entry }, raw));
  return allowance
    ? { verdict: 'allow', decidedBy: `allowance ${allowance}, which lifts ${rule}`, rules }
    : { verdict, decidedBy: rule, rules };
}

async function requireGrant({ store, clock }: Installation, id: string) {
  const row = await findGrant(store.db, id);
  if (!row || row.endedAt !== null || (row.expiresAt ?? Infinity) <= clock.now()) throw noSuchGrant(id);
  return toGrant(row);
}
