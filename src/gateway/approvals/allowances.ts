// An allowance lets one grant make certain calls of one tool without being held, for an hour or until it is ended.
import { findFileView } from '../../config/servers/file-view.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import type { Keyring } from '../../store/keyring.js';
import type { Database } from '../../store/store.js';
import type { GatewayContext } from '../context.js';
import { CallArguments } from '../policy/arguments.js';
import { coversArguments, openTerms, type Terms } from './allowance-terms.js';
import { toStoredName } from './decisions.js';
import type { CallScope } from './held-calls.js';

export function selectAllowances(db: Database, now: number) {
  return db.selectFrom('allowances').where((eb) => eb('expiresAt', 'is', null).or('expiresAt', '>', now));
}

/** An allowance that was stored without terms covers any arguments. One whose terms cannot be read covers none. */
export function readTerms(keyring: Keyring | undefined, stored: string | null): Terms | undefined {
  return stored === null ? 'any' : openTerms(keyring, stored);
}

/** Returns the id of an allowance that covers this call. A command has no `target`, since it resolves no secrets. */
export async function findAllowance(
  { store, keyring, clock }: Pick<GatewayContext, 'store' | 'keyring' | 'clock'>,
  { grant, entry, target }: Omit<CallScope, 'target'> & { readonly target?: string },
  raw: RawJSON,
): Promise<string | undefined> {
  const allowances = await selectAllowances(store.db, clock.now())
    .select(['id', 'terms'])
    .where('grantId', '=', grant.id)
    .where('server', '=', entry.server)
    .where('tool', '=', toStoredName(entry))
    .$if(target !== undefined, (query) => query.where('target', '=', target ?? ''))
    .execute();
  const args = new CallArguments(raw, findFileView(entry.source.config));
  return allowances.find((allowance) => {
    const terms = readTerms(keyring, allowance.terms);
    return terms !== undefined && coversArguments(keyring, terms, args);
  })?.id;
}
