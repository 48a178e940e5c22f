// Records the address and the command line that `serve` runs with, which the other commands read.
import type { GrantRow } from '../access/grants/grant.js';
import { isHonoured } from '../access/grants/grant-scope.js';
import { adoptUnboundGrants, hasGrants, listGrants } from '../access/grants/grant-store.js';
import { offerFormerStores } from '../admin/moved-config.js';
import type { Services } from '../auth/services.js';
import type { Config } from '../config/config.js';
import { plural, quote } from '../platform/text.js';
import { VERSION } from '../platform/version.js';
import { pruneConfigProblems } from '../store/config-problems.js';
import { findSetting, type Serving, saveSetting } from '../store/settings.js';

/**
 * Returns notices about a new store, or about the grants that a changed URL or command line no longer honours. Those
 * grants are kept, so that a start with a forgotten flag loses nothing.
 */
export async function recordSetup(
  { store: { db }, site, setup, presence }: Services,
  { listening, localOrigin }: Pick<Serving, 'listening' | 'localOrigin'>,
  config: Config,
): Promise<string[]> {
  const before = await findSetting(db, 'serving');
  const { origin } = site;
  const { commandLine } = setup;
  const serving = { origin, localOrigin, listening, commandLine, version: VERSION, pid: process.pid };
  await saveSetting(db, 'serving', serving);
  await pruneConfigProblems(db, presence.list());
  await adoptUnboundGrants(db, commandLine);
  if (!before) {
    const grants = (await hasGrants(db)) ? '' : ' and has no grants';
    return [`this store is new${grants}.`, ...offerFormerStores(config)];
  }

  const hasChanged = before.origin !== origin || before.commandLine !== commandLine;
  if (hasChanged && presence.list().length > 0) {
    const difference =
      before.origin === origin ? 'another command line' : `${before.origin}, and this one ${origin}`;
    return [
      `warning: the replica that started last serves ${difference}, so clients cannot move between them.`,
      'give every replica the same config, with "publicUrl" set to the address of the balancer.',
    ];
  }
  if (hasChanged) await db.deleteFrom('signIns').execute();
  else if ((before.localOrigin ?? origin) === (localOrigin ?? origin)) return [];
  const ended = (await listGrants(db)).filter(
    (grant) => isHonoured(grant, before) && !isHonoured(grant, serving),
  );
  if (ended.length === 0) return [];
  return [
    `${describeChange(before, serving)}, which ended ${plural(ended.length, 'grant')}: ${nameGrants(ended)}.`,
    'those clients must sign in again, or get a new token, unless you change it back.',
  ];
}

function describeChange(before: Serving, { origin, commandLine }: Serving): string {
  if (before.commandLine !== commandLine)
    return 'the command line differs from the one that was served before';
  return before.origin === origin
    ? '"localUrl" was switched off'
    : `the public URL changed from ${before.origin} to ${origin}`;
}

function nameGrants(grants: readonly GrantRow[]): string {
  const names = [...new Set(grants.map(({ name }) => quote(name)))];
  return names.slice(0, 5).join(', ') + (names.length > 5 ? ' and others' : '');
}
