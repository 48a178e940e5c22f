// Applies each save of the config, and each change of a secret, to the running servers, and reports what changed.

import { isDeepStrictEqual } from 'node:util';
import { recordEvent } from '../audit/entries.js';
import type { Config, ServerEntry } from '../config/config.js';
import { findExposures } from '../config/exposures.js';
import { isTOML } from '../config/file/config-file.js';
import { STABLE_MS, watchConfig } from '../config/file/watcher.js';
import { deferLoosening, deferProfiles, findRestartKeys } from '../config/reloading.js';
import { maskQuery, showSpec } from '../config/secrets.js';
import { pauseForCalls, type Timer } from '../platform/clock.js';
import { messageOf } from '../platform/operator-error.js';
import { SerialQueue } from '../platform/serial-queue.js';
import { hideSecrets, printable } from '../platform/text.js';
import type { Parts } from './parts.js';
import type { Configured } from './servers/reconciler.js';
import type { ServerChange } from './servers/upstream-manager.js';

interface ReportLine {
  readonly outcome: string;
  readonly server?: string | null;
  readonly detail: string;
}

const RETRY_MS = 1000;
/** These members of a server's entry are not settings in the file. */
const DERIVED_KEYS = ['secrets', 'ownSecrets', 'entryDigest', 'isLeaving', 'formerPrefixes'];

/**
 * Watches the config, unless the gateway serves a command line. `saveProblems` stores what is wrong with the latest
 * save, for `status` and the dashboard. Returns a function that stops watching.
 */
export function reloadOnSave(
  { config, services, servers, secrets }: Parts,
  saveProblems: (problems: readonly string[]) => Promise<unknown>,
): () => Promise<void> {
  if (config.commandLine) return async () => {};
  const { store, clock, output } = services;
  let latest = config;
  /** The last save that was applied whole. */
  let applied = config;
  let inForce = config.servers;
  let profilesInForce = config.profiles;
  let waiting: Config | undefined;
  /** Why the latest save was not applied. */
  let rejection: string[] = [];
  let problems: readonly string[] = [];
  let retry: Timer | undefined;
  const queue = new SerialQueue();

  function enqueue(task: () => Promise<void>): void {
    void queue.run(() => task().catch(reject));
  }

  /** One commit takes all, since a save may change every server. */
  async function audit(lines: readonly ReportLine[]): Promise<void> {
    if (lines.length === 0) return;
    await store.db
      .transaction()
      .execute(async (db) => {
        for (const line of lines)
          await recordEvent(db, clock.now(), { kind: 'config', ...line, detail: printable(line.detail) });
      })
      .catch((error) => output.warn(`a reload could not be written to the audit trail: ${messageOf(error)}`));
  }

  function report(lines: readonly ReportLine[]): Promise<void> {
    for (const { detail } of lines) output.say(`gatehouse: reload: ${detail}`);
    return audit(lines);
  }

  async function publishProblems(): Promise<void> {
    retry?.stop();
    await saveProblems(problems).catch(() => {
      retry = clock.after(RETRY_MS, () => enqueue(publishProblems));
    });
  }

  async function reject(error: unknown): Promise<void> {
    const problem = `the saved config was not applied, and the running one is kept: ${messageOf(error)}`;
    waiting = undefined;
    rejection = [problem];
    problems = rejection;
    await publishProblems();
    output.say(`gatehouse: ${problem}`);
    await audit([{ outcome: 'rejected', detail: problem }]);
  }

  async function reconfigure(configured: Configured, whole: Config | undefined): Promise<void> {
    // Rebuilding many servers' lists blocks the process, so calls get a pause on each side of it.
    await pauseForCalls();
    const changes = await servers.reconciler.reconfigure(configured, whole);
    await pauseForCalls();
    profilesInForce = configured.profiles;
    const kept = changes.filter(({ effect }) => effect === 'kept');
    const earlier = new Map(inForce.map((entry) => [entry.name, entry]));
    inForce = configured.servers.map(
      (entry) => (entry.kind === 'broken' && !entry.lacksSecret && earlier.get(entry.name)) || entry,
    );
    problems = [
      ...rejection,
      ...kept.map(describeChange),
      ...describeRestart(config, latest),
      ...latest.profileFaults,
      ...servers.reconciler.profileProblems,
    ];
    await publishProblems();
    await report(
      changes.map((change) => ({
        outcome: change.effect,
        server: (change.after ?? change.before)?.name ?? null,
        detail: describeChange(change),
      })),
    );
  }

  async function applySave(saved: Config): Promise<void> {
    if (saved.serveFault && !config.serveFault) throw new Error(saved.serveFault);
    rejection = [];
    await apply(await secrets.resolve(saved, 'start', store));
  }

  /** The file is not read again, so a faulty save does not hold a secret back. */
  async function applySecrets(): Promise<void> {
    const before = waiting ?? applied;
    const next = await secrets.resolve(before, 'start', store);
    if (!isDeepStrictEqual(before.servers, next.servers) || findRestartKeys(before, next).length > 0)
      await apply(next);
  }

  async function apply(next: Config): Promise<void> {
    const warned = [...latest.warnings, ...findExposures(latest)];
    for (const warning of [...next.warnings, ...findExposures(next)]) {
      if (!warned.includes(warning)) output.warn(`warning: ${warning}`);
    }
    const profileChanges = describeProfiles(latest, next);
    latest = next;
    servers.sandbox.hide(next.files.keys());
    const mayBeUnfinished = mayBePartial(applied, next);
    const interim = {
      servers: deferLoosening(inForce, next.servers, mayBeUnfinished),
      profiles: deferProfiles(profilesInForce, next.profiles, mayBeUnfinished),
    };
    waiting = isDeepStrictEqual(interim, { servers: next.servers, profiles: next.profiles })
      ? undefined
      : next;
    await reconfigure(interim, waiting && mayBeUnfinished ? undefined : next);
    await report([
      ...profileChanges.map((detail) => ({ outcome: 'updated', detail })),
      ...describeRestart(config, next).map((detail) => ({ outcome: 'deferred', detail })),
    ]);
    if (!waiting) applied = next;
    else
      output.say(
        `gatehouse: reload: what this save may loosen applies once the file has been stable for ${STABLE_MS / 1000} seconds`,
      );
  }

  async function applyStableSave(): Promise<void> {
    if (!waiting) return;
    applied = waiting;
    waiting = undefined;
    await reconfigure(applied, applied);
  }

  function onSave(load: () => Config): void {
    // The files are read now and not in their turn, since the rest is timed for this content.
    try {
      const next = load();
      enqueue(() => applySave(next));
    } catch (error) {
      enqueue(() => reject(error));
    }
  }

  const watcher = watchConfig(config, clock, onSave, () => enqueue(applyStableSave));
  const unsubscribe = store.subscribe('secret-changed', (name) => secrets.refresh(name));
  secrets.onChange = () => enqueue(applySecrets);
  // A secret may have changed while the gateway started.
  if (config.secretUses.size > 0) secrets.onChange();
  return async () => {
    watcher.stop();
    unsubscribe();
    secrets.onChange = () => {};
    await queue.idle();
    retry?.stop();
  };
}

/** JSON that is cut short does not parse. */
function mayBePartial(before: Config, after: Config): boolean {
  return [...after.files].some(
    ([path, fingerprint]) =>
      (path !== after.path || isTOML(path)) && (before.files.get(path) ?? fingerprint) !== fingerprint,
  );
}

function describeRestart(started: Config, saved: Config): string[] {
  const keys = findRestartKeys(started, saved);
  // Whoever takes a name out of `allow` must not believe that this person is already locked out.
  const meanwhile = keys.includes('sso') ? '. Until then, who may sign in is unchanged' : '';
  return keys.length > 0 ? [`restart the gateway to apply the change to ${keys.join(', ')}${meanwhile}`] : [];
}

function describeProfiles({ profiles: before }: Config, { profiles: after }: Config): string[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => !isDeepStrictEqual(before.get(name), after.get(name)))
    .map(
      (name) => `profile "${name}" was saved, and allows ${after.get(name)?.allow.join(', ') || 'nothing'}`,
    );
}

function describeChange({ before, after, effect }: ServerChange): string {
  const server = `server "${(after ?? before)?.name}"`;
  if (after?.kind === 'broken') {
    return `${server} ${effect === 'kept' ? 'keeps running as it was, because its saved entry is faulty' : 'is not started'}: ${after.cause}`;
  }
  if (!after || 'cause' in after) return `${server} was ${after ? 'disabled' : 'removed'}`;
  if (effect === 'started' || !before) return `${server} was started${describeTarget(after)}`;
  // Whoever can write the file can change what a grant reaches, so the owner is told exactly what changed.
  const keys = Object.keys(after).filter(
    (key) =>
      !DERIVED_KEYS.includes(key) && !isDeepStrictEqual(Reflect.get(before, key), Reflect.get(after, key)),
  );
  const target = keys.some((key) =>
    ['kind', 'command', 'args', 'url', 'socket', 'spec', 'baseUrl'].includes(key),
  )
    ? describeTarget(after)
    : '';
  return `${server} was ${effect} (changed: ${keys.map((key) => (key === 'itemRoles' ? 'roles' : key)).join(', ') || 'no setting'})${target}`;
}

function describeTarget(entry: ServerEntry): string {
  if (entry.kind === 'openapi')
    return `: ${showSpec(entry)}${entry.baseUrl ? `, calling ${hideSecrets(entry.baseUrl, entry.secrets)}` : ''}`;
  if (entry.kind !== 'stdio' && entry.kind !== 'http') return '';
  const target = entry.kind === 'stdio' ? [entry.command, ...entry.args].join(' ') : maskQuery(entry.url);
  return `: ${hideSecrets(target, entry.secrets)}`;
}
