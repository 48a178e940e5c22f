import { isDeepStrictEqual } from 'node:util';
import { recordEvent } from '../audit/entries.js';
import type { Config, ServerEntry } from '../config/config.js';
import { findExposures } from '../config/find-exposures.js';
import { maskQuery, showSpec } from '../config/show-address.js';
import { watchConfig } from '../config/watch-config.js';
import type { Clock } from '../platform/clock.js';
import { messageOf } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { hideSecrets, printable } from '../platform/text.js';
import type { Database } from '../store/store.js';
import type { Change } from './fleet.js';
import type { Roster } from './roster.js';

export interface ReloadOptions {
  readonly config: Config;
  readonly roster: Roster;
  readonly db: Database;
  readonly clock: Clock;
  readonly output: Output;
}

/** What the listener, the guards and the authorization server were built from. */
const START_ONLY = [
  'dataDir',
  'host',
  'port',
  'metricsHost',
  'metricsPort',
  'publicUrl',
  'allowedHosts',
  'allowedOrigins',
  'trustedProxies',
  'logFormat',
  'refreshReuse',
  'refreshReuseSeconds',
  'clientMetadataDocuments',
  'audit',
  'notify',
  'sso',
  'limits',
] as const;

/** Applies each save of the config to the running servers, and says what it did. Returns the way to stop. */
export function reloadOnSave({ config, roster, db, clock, output }: ReloadOptions): () => Promise<void> {
  let current = config;
  let applying = Promise.resolve();

  async function report(outcome: string, server: string | null, detail: string): Promise<void> {
    output.say(`gatehouse: reload: ${detail}`);
    await recordEvent(db, clock.now(), { kind: 'config', outcome, server, detail: printable(detail) }).catch(
      (error) => output.warn(`a reload could not be written to the audit trail: ${messageOf(error)}`),
    );
  }

  async function apply(load: () => Config): Promise<void> {
    const next = load();
    const warned = [...current.warnings, ...findExposures(current)];
    for (const warning of [...next.warnings, ...findExposures(next)]) {
      if (!warned.includes(warning)) output.warn(`warning: ${warning}`);
    }
    current = next;
    for (const change of await roster.reconfigure(next.servers))
      await report(change.effect, (change.after ?? change.before)?.name ?? null, describe(change));
    const waiting = START_ONLY.filter((key) => !isDeepStrictEqual(config[key], next[key]));
    // Whoever takes a name out of `allow` must not believe that the door is shut.
    const meanwhile = waiting.includes('sso') ? '. Until then, who may sign in is unchanged' : '';
    if (waiting.length > 0) {
      const detail = `restart the gateway to apply the change to ${waiting.join(', ')}${meanwhile}`;
      await report('deferred', null, detail);
    }
  }

  const watcher = watchConfig(config, clock, (load) => {
    applying = applying
      .then(() => apply(load))
      .catch((error) =>
        output.say(
          `gatehouse: the saved config was not applied, and the running one is kept: ${messageOf(error)}`,
        ),
      );
  });
  return () => {
    watcher.stop();
    return applying;
  };
}

function describe({ before, after, effect }: Change): string {
  const server = `server "${(after ?? before)?.name}"`;
  if (after?.kind === 'broken') {
    return `${server} ${effect === 'kept' ? 'keeps running as it was, because its saved entry is faulty' : 'is not started'}: ${after.cause}`;
  }
  if (!after || 'cause' in after) return `${server} was ${after ? 'disabled' : 'removed'}`;
  if (effect === 'started' || !before) return `${server} was started${describeTarget(after)}`;
  // Whoever can write the file can change what a grant reaches, so the owner is told exactly what changed.
  const keys = Object.keys(after).filter(
    (key) => key !== 'secrets' && !isDeepStrictEqual(Reflect.get(before, key), Reflect.get(after, key)),
  );
  const target = keys.some((key) =>
    ['kind', 'command', 'args', 'url', 'socket', 'spec', 'baseUrl'].includes(key),
  )
    ? describeTarget(after)
    : '';
  return `${server} was ${effect} (changed: ${keys.map((key) => (key === 'itemRoles' ? 'roles' : key)).join(', ')})${target}`;
}

function describeTarget(entry: ServerEntry): string {
  if (entry.kind === 'openapi')
    return `: ${showSpec(entry)}${entry.baseUrl ? `, calling ${hideSecrets(entry.baseUrl, entry.secrets)}` : ''}`;
  if (entry.kind !== 'stdio' && entry.kind !== 'http') return '';
  const target = entry.kind === 'stdio' ? [entry.command, ...entry.args].join(' ') : maskQuery(entry.url);
  return `: ${hideSecrets(target, entry.secrets)}`;
}
