// A restore must not bring back access that was taken away after the backup was made. This module carries those
// changes from the present database into the backup's.
import { statSync } from 'node:fs';
import type { Ceilings } from '../access/grants/grant.js';
import { intersectRules, isWiderThan } from '../access/grants/rule-comparison.js';
import { listProfileRules, type Rule, withoutRepeats } from '../access/grants/rules.js';
import type { Level } from '../access/users/user.js';
import { codeOf, messageOf } from '../platform/operator-error.js';
import { plural } from '../platform/text.js';
import { DatabasePair } from '../store/backup/database-pair.js';
import { INBOX, TUNNEL } from '../store/server-identities.js';
import { openSQLiteFile } from '../store/sqlite/driver.js';

export type CarryOutcome =
  /** `kept` counts what stays taken away, as in "2 ended grants". */
  | { readonly kind: 'carried'; readonly kept: readonly string[] }
  | { readonly kind: 'impossible'; readonly reason: string };

/** A server's present name, and the one that it has in the backup. */
type Renames = ReadonlyMap<string, string>;

/** What lasts until somebody deletes it, each with the column that tells its rows apart. */
const DELETABLE = [
  { table: 'oauthClient', key: 'id', noun: 'removed client' },
  { table: 'passkey', key: 'id', noun: 'removed passkey' },
  { table: 'devices', key: 'id', noun: 'removed device' },
  { table: 'allowedHosts', key: 'createdAt, destination', noun: 'removed host' },
  { table: 'tunnels', key: 'createdAt, name', noun: 'revoked tunnel' },
  { table: 'webhookUrls', key: 'id', noun: 'deleted webhook URL' },
] as const;

/** What is spent by use, or ended by signing out. A row is kept only if it is unchanged. */
const SINGLE_USE_TABLES = ['ownerSessions', 'loginLinks', 'signIns', 'verification', 'asks', 'allowances'];

const CREDENTIAL_TABLES = [
  'oauthAccessToken',
  'oauthRefreshToken',
  'ownerSessions',
  'loginLinks',
  'passkey',
  'tunnelTokens',
];

/** A row is stamped at most this much earlier than the audit entry that reports it. */
const SAME_CHANGE_MS = 1000;

const LEVELS_UPWARDS: readonly Level[] = ['viewer', 'member', 'admin'];

/** Takes out of a backup's database the access that has ended since, and gives it the tokens that clients hold now. */
export function carryRevocations(backupPath: string, presentPath: string): CarryOutcome {
  if (!statSync(presentPath, { throwIfNoEntry: false })?.size)
    return { kind: 'impossible', reason: 'there was no database here' };
  const sqlite = openSQLiteFile(backupPath, { fileMustExist: true });
  try {
    sqlite.pragma('foreign_keys = on');
    sqlite.prepare('attach ? as present').run(presentPath);
    const pair = new DatabasePair(sqlite);
    if (!pair.has('user') || !pair.isOneGateway())
      return { kind: 'impossible', reason: "the database that was here is another gateway's" };
    return { kind: 'carried', kept: sqlite.transaction(() => carry(pair))() };
  } catch (error) {
    if (!/^SQLITE_(NOTADB|CORRUPT)/.test(codeOf(error) ?? '')) throw error;
    return {
      kind: 'impossible',
      reason: `the database that was here could not be read (${messageOf(error)})`,
    };
  } finally {
    sqlite.close();
  }
}

function carry(pair: DatabasePair): string[] {
  const fork = pair.findFork();
  const renames = findRenames(pair);
  const counts: [count: number, noun: string][] = [
    [keepUsersRemoved(pair), 'removed user'],
    [keepGrantsEnded(pair), 'ended grant'],
    [keepUsersNarrow(pair, renames), 'narrowed user'],
    [keepGrantsNarrow(pair, renames), 'narrowed grant'],
  ];
  for (const { table, key, noun } of DELETABLE) counts.push([keepDeleted(pair, table, key, fork), noun]);
  counts.push([keepSecretsChanged(pair, fork), 'changed secret']);
  for (const table of SINGLE_USE_TABLES) if (pair.has(table)) pair.keepUnchanged(table);
  takeNewerTokens(pair);
  if (fork === Infinity) {
    takeAgentTokens(pair);
    takeSignIns(pair, renames);
  }
  counts.push([endSuspendedAccess(pair), 'suspended user']);
  return counts.filter(([count]) => count > 0).map(([count, noun]) => plural(count, noun));
}

/** A rule that has only followed its server to a new name was not taken away. */
function findRenames(pair: DatabasePair): Renames {
  if (!pair.has('serverIdentities')) return new Map();
  const names = pair.all<{ name: string; former: string }>(`select now.name, own.name as former
    from main.serverIdentities as own join present.serverIdentities as now using (fingerprint)
    where fingerprint not in ('${TUNNEL}', '${INBOX}')
    and own.name not in (select name from present.serverIdentities)
    and now.name not in (select name from main.serverIdentities)`);
  return new Map(names.map(({ name, former }) => [name, former]));
}

/** Reads the present database's rules with the names that their servers have in the backup. */
function parseRenamed<Rules>(stored: string, renames: Renames): Rules {
  return JSON.parse(stored, (key, value) => {
    if (key === 'formerNames' && renames.size > 0) return undefined;
    return key === 'server' ? (renames.get(value) ?? value) : value;
  });
}

/** A user who came and went since the backup is copied too, so that the identity provider cannot bring them back. */
function keepUsersRemoved(pair: DatabasePair): number {
  if (!pair.has('user', 'removedAt')) return 0;
  const removed = 'select id from present.user where removedAt is not null';
  const [{ count }] = pair.all<{ count: number }>(
    `select count(*) as count from (${removed} except select id from main.user where removedAt is not null)`,
  ) as [{ count: number }];
  pair.upsert('user', 'removedAt is not null');
  pair.run(`delete from main.account where userId in (${removed})`);
  pair.upsert('account', `userId in (${removed})`);
  return count;
}

/** A backup from before suspensions has no way to store one, so those users' access ends in its place. */
function endSuspendedAccess(pair: DatabasePair): number {
  const isInPresent = pair.all(
    "select 1 from pragma_table_info('user', 'present') where name = 'suspension'",
  );
  if (isInPresent.length === 0 || pair.has('user', 'suspension')) return 0;
  const suspended = 'select id from present.user where suspension is not null and removedAt is null';
  pair.run(
    `update main.grants set endedAt = ?, endReason = 'user refused', tokenHash = null
    where endedAt is null and userId in (${suspended})`,
    Date.now(),
  );
  for (const table of CREDENTIAL_TABLES)
    if (pair.has(table, 'userId')) pair.run(`delete from main.${table} where userId in (${suspended})`);
  return pair.all(`${suspended} intersect select id from main.user`).length;
}

/** A grant that merely expired is left alone, since it expires again by itself. */
function keepGrantsEnded(pair: DatabasePair): number {
  const count = pair.run(`update main.grants as own
    set endedAt = now.endedAt, endReason = now.endReason, tokenHash = null from present.grants as now
    where now.id = own.id and own.endedAt is null and now.endedAt is not null and now.endReason <> 'expired'`);
  for (const table of ['oauthAccessToken', 'oauthRefreshToken'])
    pair.run(
      `delete from main.${table} where referenceId in (select id from main.grants where endedAt is not null)`,
    );
  return count;
}

/** What a user may still reach becomes their own ceiling, because the groups go back to what they were. */
function keepUsersNarrow(pair: DatabasePair, renames: Renames): number {
  if (!pair.has('user', 'ceilings')) return 0;
  const users = pair.all<{
    id: string;
    level: Level;
    levelNow: Level;
    ceilings: string;
    ceilingsNow: string;
  }>(
    `select id, own.level, now.level as levelNow, own.ceilings, now.ceilings as ceilingsNow
    from main.user as own join present.user as now using (id) where own.removedAt is null`,
  );
  const narrowed = users.filter(({ id, level, levelNow, ceilings, ceilingsNow }) => {
    const isLower = LEVELS_UPWARDS.indexOf(levelNow) < LEVELS_UPWARDS.indexOf(level);
    if (isLower) pair.run('update main.user set level = ? where id = ?', levelNow, id);
    const before: Ceilings = [[{ kind: 'everything' }], ...JSON.parse(ceilings)];
    const now = parseRenamed<Ceilings>(ceilingsNow, renames);
    if (!mayBeNarrower(now, before)) return isLower;
    const ceiling = JSON.stringify(narrow(before, now));
    pair.run('update main.user set ceiling = ?, ceilings = ? where id = ?', ceiling, `[${ceiling}]`, id);
    return true;
  });
  return narrowed.length;
}

function mayBeNarrower(now: Ceilings, before: Ceilings): boolean {
  return (
    now.some((limit) => before.every((rules) => isWiderThan(rules, [limit]))) ||
    isWiderThan(listProfileRules(now.flat()), [listProfileRules(before.flat())])
  );
}

/** Returns rules within every list. A present profile must stay for its restrictions, and if it cannot, no rule does. */
function narrow(before: Ceilings, now: Ceilings): readonly Rule[] {
  const limits = [...before, ...now];
  const profiles = listProfileRules(now.flat());
  return isWiderThan(profiles, limits) ? [] : withoutRepeats([...limits.reduce(intersectRules), ...profiles]);
}

/** Each term is the stricter of the two. */
function keepGrantsNarrow(pair: DatabasePair, renames: Renames): number {
  const narrowed = new Set<string>();
  function tighten<Value>(column: string, choose: (own: Value, now: Value) => Value): void {
    if (!pair.has('grants', column)) return;
    const grants = pair.all<{ id: string; own: Value; now: Value }>(
      `select id, own.${column} as own, now.${column} as now from main.grants as own join present.grants as now using (id)
      where own.endedAt is null and own.${column} is not now.${column}`,
    );
    for (const { id, own, now } of grants) {
      const value = choose(own, now);
      if (value === own) continue;
      pair.run(`update main.grants set ${column} = ? where id = ?`, value, id);
      narrowed.add(id);
    }
  }

  const parse = (rules: string): Rule[] => JSON.parse(rules);
  tighten<string>('rules', (own, now) => JSON.stringify(narrow([parse(own)], [parseRenamed(now, renames)])));
  tighten<string>('askRules', (own, now) =>
    JSON.stringify([
      ...parse(own),
      ...parseRenamed<Rule[]>(now, renames).filter((rule) => !own.includes(JSON.stringify(rule))),
    ]),
  );
  tighten<number>('verifyOnDevice', Math.max);
  tighten<number | null>('callsPerMinute', (own, now) => ((now ?? Infinity) < (own ?? Infinity) ? now : own));
  return narrowed.size;
}

/** A row that the present database lacks was deleted there, unless it was made after the two had parted. */
function keepDeleted(pair: DatabasePair, table: string, key: string, fork: number): number {
  if (!pair.has(table)) return 0;
  const madeAt = "iif(typeof(createdAt) = 'text', unixepoch(createdAt, 'subsec') * 1000, createdAt)";
  const gone = `(${key}) not in (select ${key} from present.${table})`;
  return pair.run(`delete from main.${table} where ${gone} and ${madeAt} < ?`, fork - SAME_CHANGE_MS);
}

/** A secret may have been replaced or removed because it leaked. A newer value that has another key is left out too. */
function keepSecretsChanged(pair: DatabasePair, fork: number): number {
  if (!pair.has('secrets')) return 0;
  pair.run(
    `create temp table changed as select name from main.secrets
    where (name, sealed) not in (select name, sealed from present.secrets) and updatedAt < ?`,
    fork - SAME_CHANGE_MS,
  );
  const count = pair.run('delete from main.secrets where name in changed');
  if (pair.hasOneSecret()) pair.upsert('secrets', 'name in changed');
  return count;
}

/** Clients and services hold the tokens that were issued last, and the ones that those replaced must stay spent. */
function takeNewerTokens(pair: DatabasePair): void {
  const grantIDs = `(select id from main.grants where endedAt is null and id in (
    select referenceId from present.oauthRefreshToken as now where createdAt >= (
      select coalesce(max(createdAt), '') from main.oauthRefreshToken where referenceId = now.referenceId)))`;
  pair.run(`create temp table refreshed as select id from ${grantIDs}`);
  for (const table of ['oauthRefreshToken', 'oauthAccessToken']) {
    pair.run(`delete from main.${table} where referenceId in refreshed`);
    // A token's session lasts only until its code is exchanged.
    pair.upsert(table, 'referenceId in refreshed', ['sessionId']);
  }
  pair.upsert('rotations', 'refreshId in (select id from main.oauthRefreshToken)');
  if (pair.has('unsentAnswers')) pair.run('delete from main.unsentAnswers where grantId in refreshed');
}

/** A token that was rotated since the backup may have leaked. */
function takeAgentTokens(pair: DatabasePair): void {
  pair.run(`update main.grants as own set tokenHash = now.tokenHash, expiresAt = now.expiresAt
    from present.grants as now where now.id = own.id and own.kind = 'agent' and own.endedAt is null`);
}

/** The links to tunnelled services, the identity provider and remote servers, whose tokens rotate too. */
function takeSignIns(pair: DatabasePair, renames: Renames): void {
  const hasUser = 'userId in (select id from main.user)';
  if (pair.has('tunnelTokens')) {
    pair.run('delete from main.tunnelTokens');
    pair.upsert('tunnelTokens', `${hasUser} and tunnel in (select name from main.tunnels)`);
  }
  pair.run('delete from main.account');
  pair.upsert('account', hasUser);
  // The next start suspends or resumes each user by these.
  if (pair.has('confirmations')) pair.upsert('confirmations', hasUser);
  if (!pair.has('upstreamCredentials')) return;
  // The owner's row may be a shared sign-in, which nobody unlinks.
  pair.run(
    `delete from main.upstreamCredentials where (userId, server) not in (
      select userId, coalesce((select value from json_each(?) where key = server), server)
      from present.upstreamCredentials)
    and (userId <> 'owner' or server in (
      select server from present.auditEntries where outcome = 'unlinked' and userId = 'owner'))`,
    JSON.stringify(Object.fromEntries(renames)),
  );
  if (pair.hasOneSecret()) {
    const both = 'select userId, server from main.upstreamCredentials';
    pair.upsert('upstreamCredentials', `(userId, server) in (${both})`);
    for (const [name, former] of renames) {
      pair.run(
        `update main.upstreamCredentials as own set sealed = now.sealed, sealedName = coalesce(now.sealedName, now.server)
        from present.upstreamCredentials as now where now.userId = own.userId and now.server = ? and own.server = ?`,
        name,
        former,
      );
    }
  }
}
