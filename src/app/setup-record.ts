// Records the address and the command line that `serve` runs with, which the other commands read.
import { fitsSetup, type GrantRow } from '../access/grants/grant.js';
import { adoptUnboundGrants, listGrants } from '../access/grants/grant-store.js';
import type { Services } from '../auth/services.js';
import { plural, quote } from '../platform/text.js';
import { VERSION } from '../platform/version.js';
import { pruneConfigProblems } from '../store/config-problems.js';
import { findSetting, saveSetting } from '../store/settings.js';

/**
 * Returns notices about the grants that a changed URL or command line no longer honours. Those grants are kept, so
 * that a start with a forgotten flag loses nothing.
 */
export async function recordSetup(
  { store: { db }, site, setup, presence }: Services,
  listening: string,
): Promise<string[]> {
  const before = await findSetting(db, 'serving');
  const { origin } = site;
  const { commandLine } = setup;
  await saveSetting(db, 'serving', { origin, listening, commandLine, version: VERSION, pid: process.pid });
  await pruneConfigProblems(db, presence.list());
  await adoptUnboundGrants(db, commandLine);
  if (!before || (before.origin === origin && before.commandLine === commandLine)) return [];

  if (presence.list().length > 0) {
    const difference =
      before.origin === origin ? 'another command line' : `${before.origin}, and this one ${origin}`;
    return [
      `warning: the replica that started last serves ${difference}, so they refuse each other's tokens.`,
      'give every replica the same config, with "publicUrl" set to the address of the balancer.',
    ];
  }
  await db.deleteFrom('signIns').execute();
  const earlier = { audience: `${before.origin}/mcp`, commandLine: before.commandLine };
  const ended = (await listGrants(db)).filter(
    (grant) => fitsSetup(grant, earlier) && !fitsSetup(grant, setup),
  );
  if (ended.length === 0) return [];
  const change =
    before.commandLine === commandLine
      ? `the public URL changed from ${before.origin} to ${origin}`
      : 'the command line differs from the one that was served before';
  return [
    `${change}, which ended ${plural(ended.length, 'grant')}: ${nameGrants(ended)}.`,
    'those clients must sign in again, or get a new token, unless you change it back.',
  ];
}

function nameGrants(grants: readonly GrantRow[]): string {
  const names = [...new Set(grants.map(({ name }) => quote(name)))];
  return names.slice(0, 5).join(', ') + (names.length > 5 ? ' and others' : '');
}
