// This module creates, rotates and revokes tunnels, for the command line and for the dashboard.

import { addAutomaticAskRules } from '../../access/grants/server-rules.js';
import type { Actor } from '../../access/users/user.js';
import type { AdminContext } from '../../admin/context.js';
import { refuseProfileName } from '../../admin/servers/profile-rules.js';
import { forgetServer } from '../../admin/servers/stored-data.js';
import { findTunnel, isOfOtherType } from '../../admin/servers/tunnels.js';
import { type NewEntry, recordEvent } from '../../audit/entries.js';
import type { ServerEntry } from '../../config/config.js';
import { TUNNEL_NAME } from '../../config/servers/tunnel.js';
import { DAY_MS } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createID, createSecret, digest } from '../../platform/secrets.js';
import { quote } from '../../platform/text.js';
import { hasVanished, saveIdentity, TUNNEL } from '../../store/server-identities.js';
import type { Change, Database } from '../../store/store.js';
import { type DescribedTunnel, readTunnels } from './descriptions.js';

const TUNNEL_TOKEN_PREFIX = 'gth_tunnel_';

const OVERLAP_MS = DAY_MS;

/** It sees the tunnel as it is inside the transaction, and can throw to refuse. */
type Check = (tunnel: DescribedTunnel) => void;

/** Returns the token, and how many grants lost an earlier rule for this name. `entries` are the config's servers. */
export async function createTunnel(
  context: AdminContext,
  name: string,
  entries: readonly ServerEntry[],
  profiles: ReadonlyMap<string, unknown>,
): Promise<{ token: string; narrowedGrants: number }> {
  checkTunnelName(name, entries);
  refuseProfileName({ profiles }, name);
  const { store, clock, actor } = context;
  const now = clock.now();
  return store.transact(async (change) => {
    const { db } = change;
    if (await findTunnel(db, name))
      throw new OperatorError(
        `there is already a tunnel "${name}". Rotate its token, or choose another name.`,
      );
    const narrowedGrants = await forgetServer(change, name, { wasReplaced: await hasVanished(db, name) });
    await saveIdentity(db, { name, fingerprint: TUNNEL, prefixes: [name], hasVanished: false });
    await addAutomaticAskRules(change, [name]);
    await db.insertInto('tunnels').values({ name, userId: actor.userID, createdAt: now }).execute();
    await auditAndPublish(change, now, actor, { kind: 'grant', outcome: 'tunnel created', server: name });
    const token = await issueToken(db, { tunnel: name, userId: actor.userID, serial: 1, createdAt: now });
    return { token, narrowedGrants };
  });
}

/** Returns a new token. Unless `endsOldNow`, the old ones last until it first registers, and at most a day. */
export function rotateTunnel(
  { store, clock, actor }: AdminContext,
  { name, endsOldNow }: { name: string; endsOldNow: boolean },
  check?: Check,
): Promise<string> {
  const now = clock.now();
  return store.transact(async (change) => {
    const { db } = change;
    await requireTunnel(db, name, now, check);
    const latest = await db
      .selectFrom('tunnelTokens')
      .select(['id', 'serial'])
      .where('tunnel', '=', name)
      .orderBy('serial', 'desc')
      .executeTakeFirst();
    if (endsOldNow) await db.deleteFrom('tunnelTokens').where('tunnel', '=', name).execute();
    else if (latest) {
      // Earlier ones keep their own end, so that rotating again prolongs none.
      const expiresAt = now + OVERLAP_MS;
      await db.updateTable('tunnelTokens').set({ expiresAt }).where('id', '=', latest.id).execute();
    }
    await auditAndPublish(change, now, actor, { kind: 'grant', outcome: 'tunnel rotated', server: name });
    if (endsOldNow)
      await auditAndPublish(change, now, actor, {
        kind: 'revocation',
        outcome: 'tunnel token ended',
        server: name,
      });
    const serial = (latest?.serial ?? 0) + 1;
    return issueToken(db, { tunnel: name, userId: actor.userID, serial, createdAt: now });
  });
}

/** Deletes the service, its tokens and all that was decided about it. Returns how many grants had a rule for it. */
export function revokeTunnel(
  { store, clock, actor }: AdminContext,
  name: string,
  check?: Check,
): Promise<number> {
  const now = clock.now();
  return store.transact(async (change) => {
    await requireTunnel(change.db, name, now, check);
    await change.db.deleteFrom('tunnels').where('name', '=', name).execute();
    await auditAndPublish(change, now, actor, {
      kind: 'revocation',
      outcome: 'tunnel revoked',
      server: name,
    });
    return forgetServer(change, name);
  });
}

async function issueToken(
  db: Database,
  row: { tunnel: string; userId: string; serial: number; createdAt: number },
): Promise<string> {
  const token = TUNNEL_TOKEN_PREFIX + createSecret();
  await db
    .insertInto('tunnelTokens')
    .values({ ...row, id: createID(8), tokenHash: digest(token) })
    .execute();
  return token;
}

async function auditAndPublish(
  { db, publish }: Change,
  now: number,
  { userID, via }: Actor,
  entry: NewEntry & { server: string },
): Promise<void> {
  await recordEvent(db, now, { ...entry, userId: userID, detail: `via ${via}` });
  await publish('tunnels-changed', entry.server);
}

async function requireTunnel(
  db: Database,
  name: string,
  now: number,
  check: Check | undefined,
): Promise<void> {
  const tunnel = (await readTunnels(db, now)).find((known) => known.name === name);
  if (!tunnel)
    throw new OperatorError(`there is no tunnel ${quote(name)}. "gatehouse tunnels list" shows them all.`);
  check?.(tunnel);
}

/** Throws unless a new tunnel can have this name beside the configured servers. */
export function checkTunnelName(name: string, entries: readonly ServerEntry[]): void {
  if (!TUNNEL_NAME.test(name)) {
    throw new OperatorError(
      'a tunnel\'s name has 1 to 64 lower-case letters, digits or "-", and starts with a letter or digit, as in "home-nas".',
      2,
    );
  }
  if (name === 'default')
    throw new OperatorError(
      '"default" is kept for the server of "serve -- COMMAND". Choose another name.',
      2,
    );

  const entry = entries.find((server) => server.name === name);
  if (entry?.kind === 'broken')
    throw new OperatorError(
      `the config's server "${name}" is faulty. Mend it first, or choose another name.`,
    );
  if (entry?.kind === 'webhooks')
    throw new OperatorError(`"${name}" is the name of the webhook inbox. Choose another name.`);
  if (isOfOtherType(entry)) {
    throw new OperatorError(
      `the config has a server "${name}" that is not a tunnel. ` +
        `Choose another name, or remove that one first with "gatehouse servers remove ${name}".`,
    );
  }
}
