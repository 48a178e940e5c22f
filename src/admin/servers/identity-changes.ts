// This module finds the servers that were renamed, replaced, copied or added since they were last recorded.
import { isDeepStrictEqual } from 'node:util';
import { INBOX, type ServerIdentity, TUNNEL } from '../../store/server-identities.js';

/** A server that has a name now. Without a fingerprint, its entry says too little to tell which it is. */
export interface NamedServer {
  readonly name: string;
  readonly fingerprint: string | null;
  readonly prefix: string | undefined;
  readonly isFaulty: boolean;
}

type Pair = readonly [from: string, to: string];

export interface IdentityChanges {
  readonly renamed: readonly Pair[];
  /** The names that have passed to another server. */
  readonly replaced: readonly string[];
  readonly returned: readonly string[];
  readonly added: readonly string[];
  /** A server, and one that now runs what the first ran. */
  readonly copied: readonly Pair[];
  /** The records that differ afterwards. */
  readonly changed: readonly ServerIdentity[];
}

/** Works out which server is which, from the servers that were recorded last and those that there are now. */
export function planChanges(
  recorded: readonly ServerIdentity[],
  servers: readonly NamedServer[],
): IdentityChanges {
  const records = new Map(recorded.map((record) => [record.name, record]));
  const staying = servers.filter((server) => isEditOf(records.get(server.name), server));
  const stayingNames = new Set(staying.map(({ name }) => name));
  const dropped = recorded.filter(({ name, hasVanished }) => !hasVanished && !stayingNames.has(name));
  const arriving = servers.filter(({ name }) => !stayingNames.has(name));

  const renamed: Pair[] = [];
  const copied: Pair[] = [];
  const replaced: string[] = [];
  const returned: string[] = [];
  const added: string[] = [];
  const next = new Map(dropped.map((record) => [record.name, { ...record, hasVanished: true }]));
  const kept: ServerIdentity[] = [];

  /** Restrictions may use the names that clients saw for the servers that this one may come from. */
  function keep(server: NamedServer, fingerprint: string | null, origins: readonly ServerIdentity[]): void {
    const prefixes = [
      ...origins.flatMap((origin) => origin.prefixes),
      ...(server.prefix === undefined ? [] : [server.prefix]),
    ];
    kept.push({ name: server.name, fingerprint, prefixes: [...new Set(prefixes)], hasVanished: false });
  }

  function copyFromOriginals(server: NamedServer): ServerIdentity[] {
    const originals = recorded.filter((record) => record.name !== server.name && runSame(record, server));
    copied.push(...originals.map(({ name }): Pair => [name, server.name]));
    return originals;
  }

  for (const server of staying) {
    const record = records.get(server.name) as ServerIdentity;
    const fingerprint = (server.isFaulty ? null : server.fingerprint) ?? record.fingerprint;
    const isEdited = record.fingerprint !== null && fingerprint !== record.fingerprint;
    keep(server, fingerprint, [record, ...(isEdited ? copyFromOriginals(server) : [])]);
  }

  for (const server of arriving) {
    const record = records.get(server.name);
    const [origin, ...others] = dropped.filter((other) => runSame(other, server));
    if (origin && others.length === 0 && arriving.filter((other) => runSame(other, server)).length === 1) {
      if (record) replaced.push(server.name);
      renamed.push([origin.name, server.name]);
      next.delete(origin.name);
      keep(server, server.fingerprint, [origin]);
    } else if (record?.fingerprint && record.fingerprint === server.fingerprint) {
      returned.push(server.name);
      keep(server, server.fingerprint, [record]);
    } else if (!record || (server.fingerprint !== null && !server.isFaulty)) {
      // An entry that is faulty or incomplete does not run, and may yet turn out to be the vanished server.
      if (record) replaced.push(server.name);
      added.push(server.name);
      keep(server, server.fingerprint, [
        ...copyFromOriginals(server),
        ...(dropped.length === 1 ? dropped : []),
      ]);
    }
  }

  for (const record of kept) next.set(record.name, record);
  return {
    renamed,
    replaced: replaced.filter((name) => !renamed.some(([from]) => from === name)),
    returned,
    added,
    copied,
    changed: [...next.values()].filter((record) => !isDeepStrictEqual(record, records.get(record.name))),
  };
}

/** An entry can be edited into any other, but not into a tunnel or the inbox, which no entry defines. */
function isEditOf(record: ServerIdentity | undefined, server: NamedServer): boolean {
  if (!record || record.hasVanished) return false;
  if (server.isFaulty || record.fingerprint === null || server.fingerprint === null) return true;
  return record.fingerprint === server.fingerprint || (isEntry(record) && isEntry(server));
}

function runSame(one: Pick<NamedServer, 'fingerprint'>, other: Pick<NamedServer, 'fingerprint'>): boolean {
  return one.fingerprint === other.fingerprint && isEntry(one);
}

function isEntry({ fingerprint }: Pick<NamedServer, 'fingerprint'>): boolean {
  return fingerprint !== null && fingerprint !== TUNNEL && fingerprint !== INBOX;
}
