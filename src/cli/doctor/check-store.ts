import type { Config } from '../../config/config.js';
import { plural } from '../../platform/text.js';
import { describeDatabase } from '../../store/database-url.js';
import type { Installation } from '../support/installation.js';
import { type Finding, ok, warning } from './finding.js';

export function checkStore({ databaseUrl, dataDir, publicUrl }: Config, { serves }: Installation): Finding[] {
  if (!databaseUrl) return [ok('store', `the store is SQLite, in ${dataDir}`)];
  const found = ok(
    'store',
    `the store is ${describeDatabase(databaseUrl)}, with ${plural(serves, 'replica')} running`,
  );
  if (serves < 2 || publicUrl !== undefined) return [found];
  const fix = 'Set "publicUrl" to the address of the balancer, on every replica.';
  return [
    found,
    warning('store:url', 'with no "publicUrl", each replica takes its own port for the URL', fix),
  ];
}
