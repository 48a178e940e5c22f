// An approval is bound to the command or URL that its server had, and is void once that changes.

import { createHmac } from 'node:crypto';
import type { GrantScope } from '../../access/grants/grant-scope.js';
import type { CommonServerConfig } from '../../config/config.js';
import { connectionOf } from '../../config/reloading.js';
import { toSortedJSON } from '../../config/table.js';
import type { Keyring } from '../../store/keyring.js';
import type { Store } from '../../store/store.js';
import { voidApprovals } from '../../store/void-approvals.js';
import type { Server } from '../catalog/server-catalog.js';

/** These do not change where a call goes. Every other key counts, so that a new one is never overlooked. */
const IGNORED_KEYS = [
  'name',
  'secrets',
  'ownSecrets',
  'startupTimeoutMs',
  'idleStopMs',
  'pollMs',
  'maxAnswerBytes',
  'include',
  'exclude',
];

/** Stands for where a server's calls go, with variables resolved. It is keyed, because it covers secrets. */
export function digestTarget(keyring: Keyring, config: CommonServerConfig): string {
  const target = connectionOf(config);
  for (const key of IGNORED_KEYS) delete target[key];
  // The default is the config's own folder, which may differ between replicas.
  if (!target.cwdIsExplicit) delete target.cwd;
  // A new key leads to the same server. A secret that is an address may not, so its value counts.
  const host = /\/\/([^/]*)/.exec(String(target.url ?? target.baseUrl))?.[1];
  const keys = (config.ownSecrets ?? []).filter(
    ({ isReferenced, value }) => isReferenced && !value.includes('://') && !host?.includes(value),
  );
  const text = keys.reduce(
    (rest, { name, value }) => rest.replaceAll(JSON.stringify(value).slice(1, -1), `\0${name}`),
    toSortedJSON(target),
  );
  return createHmac('sha256', keyring.key('ask-binding')).update(text).digest('base64url');
}

/** Voids what was held, approved or allowed for another target than these servers have now. */
export async function voidStaleApprovals(
  { store, keyring, grantScope }: { store: Store; keyring: Keyring; grantScope: GrantScope },
  servers: readonly Server[],
): Promise<void> {
  const { db } = store;
  const given = await db
    .selectFrom('asks')
    .select(['server', 'target'])
    .where('target', '>', '')
    .union(db.selectFrom('allowances').select(['server', 'target']))
    .execute();
  for (const { server, target } of given) {
    // Its target is not known until the secret is back.
    if (servers.some((other) => 'lacksSecret' in other && other.name === server)) continue;
    const running = servers.find((other) => 'config' in other && other.config.name === server);
    if (running && 'config' in running && digestTarget(keyring, running.config) === target) continue;
    await store.transact((change) => voidApprovals(change, { server, target, ...grantScope.approvals }));
  }
}
