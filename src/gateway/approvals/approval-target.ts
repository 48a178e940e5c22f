// An approval is bound to the command or URL that its server had, and is void once that changes.

import { createHmac } from 'node:crypto';
import type { GrantScope } from '../../access/grants/grant-scope.js';
import type { CommonServerConfig } from '../../config/config.js';
import { connectionOf } from '../../config/reloading.js';
import type { NamedSecret } from '../../config/secrets.js';
import { toSortedJSON } from '../../config/table.js';
import { classifyValue } from '../../platform/credential-detection.js';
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

/** This finds a URL, a connection string's host, a host name and an IP address. */
const ADDRESS = /:\/\/|\b([Hh]ost|[Ss]erver)=|^([a-z\d-]+\.)+([a-z]+|\d{1,3})(:\d+)?$/;

/** Stands for where a server's calls go, with variables resolved. It is keyed, because it covers secrets. */
export function digestTarget(keyring: Keyring, config: CommonServerConfig): string {
  const target = connectionOf(config);
  for (const key of IGNORED_KEYS) delete target[key];
  // The default is the config's own folder, which may differ between replicas.
  if (!target.cwdIsExplicit) delete target.cwd;
  const keys = (config.ownSecrets ?? []).filter((secret) => secret.isReferenced && isKey(secret, target));
  const text = keys.reduce(
    (rest, { name, value }) => rest.replaceAll(JSON.stringify(value).slice(1, -1), `\0${name}`),
    toSortedJSON(target),
  );
  return createHmac('sha256', keyring.key('ask-binding')).update(text).digest('base64url');
}

/** A new key leads to the same server. Any other secret, such as a host or a database's name, may not. */
function isKey({ name, value }: NamedSecret, target: Record<string, unknown>): boolean {
  const hosts = toSortedJSON(target).match(/(?<=:\/\/|@)[^/@"?]*(?=[/"?])/g) ?? [];
  if (ADDRESS.test(value) || hosts.some((host) => host.includes(value))) return false;
  const variables = Object.entries({ ...(target.env as object), ...(target.headers as object) });
  const names = variables.filter(([, text]) => text === value).map(([variable]) => variable);
  return (
    [name, ...names].some((each) => classifyValue(each, value) === 'credential') &&
    !names.some((each) => /host|addr/i.test(each))
  );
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
