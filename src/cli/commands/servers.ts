// `gatehouse servers` adds, renames and removes the config's servers.

import { dropServerRules } from '../../access/grants/server-rules.js';
import { listGroupCeilings, listUsers } from '../../access/users/user-store.js';
import { forgetServer, moveServer } from '../../admin/server-data.js';
import { describeRename } from '../../admin/server-identities.js';
import { recordEvent } from '../../audit/entries.js';
import { createRuleReader } from '../../config/clients/restrictions.js';
import type { Config } from '../../config/config.js';
import { addEntry, type ConfigDraft, removeEntry, renameEntry } from '../../config/edit/draft.js';
import { checkEntry } from '../../config/edit/entry-check.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import { anchorPaths } from '../../config/edit/relative-paths.js';
import { projectDir } from '../../config/paths.js';
import { findSources, type ServerSource } from '../../config/servers/sources.js';
import { findValue, type Table } from '../../config/table.js';
import { isOfOtherType } from '../../features/tunnel/tunnel-names.js';
import { findTunnel } from '../../features/tunnel/tunnel-store.js';
import { dropPins } from '../../gateway/pins/pin-changes.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, printable, quote } from '../../platform/text.js';
import { dropIdentity, listIdentities, saveIdentity } from '../../store/server-identities.js';
import type { Database } from '../../store/store.js';
import { dropCredentials } from '../../upstreams/http/oauth/credential-store.js';
import { listTunnelNames } from '../list-tunnel-names.js';
import { withInstallation } from '../support/installation.js';
import { syncBeforeAdding } from '../sync-servers.js';

interface AddOptions {
  /** The arguments after the name. */
  readonly operands: readonly string[];
  readonly commandLine: readonly string[] | undefined;
  readonly env?: readonly string[];
  readonly header?: readonly string[];
}

export async function add(config: Config, options: AddOptions, output: Output, typed: string): Promise<void> {
  const name = typed.normalize();
  const cwd = process.cwd();
  const variables = { env: process.env, projectDir: projectDir(config.path), dataDir: config.dataDir };
  const built = buildEntry(options);
  const entry = cwd === variables.projectDir ? built : anchorPaths(built, cwd, { alwaysRunsThere: false });
  const verdict = checkEntry(name, entry, variables);
  if (verdict.kind === 'faulty') throw new OperatorError(`cannot add ${quote(name)}: ${verdict.problem}`, 2);
  if ((await listTunnelNames(config)).has(name)) {
    throw new OperatorError(
      `there is already a tunnel ${quote(name)}; choose another name, or run "gatehouse tunnels revoke ${name}" first.`,
    );
  }

  await syncBeforeAdding(config, output);
  await editConfigFile(config.path, (draft) => {
    if (findSources(draft.root, config.path, cwd).some((source) => source.name === name))
      throw new OperatorError(
        `${config.path} already has a server ${quote(name)}; choose another name, or remove that one first.`,
      );
    return addEntry(draft, name, entry);
  });

  output.say(`Added ${quote(name)} to ${config.path}.`);
  for (const note of verdict.notes) output.warn(`warning: server ${quote(name)}: ${note}`);
  const added = config.reload().servers.find((server) => server.name === name);
  if (added?.kind === 'disabled')
    output.warn(`warning: server ${quote(name)} is not served, because ${added.cause}`);
}

function buildEntry({ operands: [url], commandLine, env, header }: AddOptions): Table {
  const entry = new Map<string, unknown>();
  if (url !== undefined && !commandLine) {
    if (env) throw new OperatorError('--env is for a command; give a remote server --header instead.', 2);
    if (!url.includes('://'))
      throw new OperatorError('give a URL that starts with https://, or put "--" before a command.', 2);
    entry.set('url', url);
    if (header)
      entry.set('headers', splitPairs(header, /^([^:=]+)[:=] *(.*)$/s, "--header takes 'Name: value'."));
  } else if (commandLine && url === undefined) {
    if (header) throw new OperatorError('--header is for a URL; give a command --env instead.', 2);
    const [command, ...args] = commandLine;
    entry.set('command', command);
    if (args.length > 0) entry.set('args', args);
    if (env) entry.set('env', splitPairs(env, /^([^=]+)=(.*)$/s, '--env takes NAME=value.'));
  } else throw new OperatorError('after the name, give either a URL or "-- COMMAND ARG...".', 2);
  return entry;
}

function splitPairs(pairs: readonly string[], form: RegExp, usage: string): Table {
  const table = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value] = form.exec(pair) ?? [];
    if (name === undefined || value === undefined) throw new OperatorError(usage, 2);
    table.set(name.trim(), value);
  }
  return table;
}

export function rename(
  config: Config,
  { operands }: { operands: readonly string[] },
  output: Output,
  typed: string,
): Promise<void> {
  const from = typed.normalize();
  const to = (operands[0] ?? '').normalize();
  if (to.trim() === '' || to === '*' || to === '//' || to !== printable(to))
    throw new OperatorError(
      `a rule could not name a server ${quote(to)}; choose another name, such as "files".`,
      2,
    );
  const entry = config.servers.find(({ name }) => name === from);
  const prefix = entry && 'prefix' in entry ? entry.prefix : from;

  return withInstallation(config, output, async ({ store, clock }) => {
    // The file changes inside the transaction, so a gateway that sees the save finds the rename recorded.
    await store.transact(async (change) => {
      const { db } = change;
      for (const name of [from, to]) await refuseFixedName(db, config, name);
      const identity = (await listIdentities(db)).find(({ name }) => name === from);
      await forgetServer(change, to, { wasReplaced: true });
      // The entry may be another program under a vanished server's name, and so have nothing to take along.
      if (!identity?.hasVanished) {
        await moveServer(change, from, to);
        await saveIdentity(db, {
          fingerprint: null,
          prefixes: [prefix],
          hasVanished: false,
          ...identity,
          name: to,
        });
      }
      await recordEvent(db, clock.now(), { kind: 'config', ...describeRename(from, to) });
      await editConfigFile(config.path, (draft) => renameSource(draft, from, to));
    });
    output.say(
      `Renamed ${quote(from)} to ${quote(to)} in ${config.path}. It keeps its rules, pins and sign-ins.`,
    );
    if (prefix === from)
      output.say("Its tools' names change with it, so some clients must refresh their tool list.");
  });
}

async function refuseFixedName(db: Database, config: Config, name: string): Promise<void> {
  const entry = config.servers.find((server) => server.name === name);
  if (entry?.kind === 'webhooks')
    throw new OperatorError(`${quote(name)} is the built-in inbox, which keeps its name.`);
  const isTunnel = entry ? entry.kind === 'tunnel' || 'isTunnel' in entry : await findTunnel(db, name);
  if (isTunnel) {
    throw new OperatorError(
      `${quote(name)} is a tunnel, whose token is for that name. To change what its tools are called, set "prefix" in its entry.`,
    );
  }
}

function renameSource(draft: ConfigDraft, from: string, to: string): ConfigDraft {
  const list = ({ root, path }: ConfigDraft) => findSources(root, path, process.cwd());
  const before = list(draft);
  const source = before.find(({ name }) => name === from);
  if (!source)
    throw new OperatorError(
      `${draft.path} has no server ${quote(from)}. "gatehouse check" shows those that it has.`,
    );
  if (before.some(({ name }) => name === to))
    throw new OperatorError(`${draft.path} already has a server ${quote(to)}; choose another name.`);
  const renamed = renameEntry(draft, source.path, to);
  const after = list(renamed);
  if (after.length !== before.length)
    throw new OperatorError(
      `${draft.path} has ${quote(from)} both in a project and at the top level; remove one first.`,
    );
  const excludedBy = after.find(({ name }) => name === to)?.excludedBy;
  if (excludedBy !== source.excludedBy) {
    throw new OperatorError(
      `the rename would switch the server ${excludedBy ? 'off' : 'on'}, because of "${excludedBy ?? source.excludedBy}" in ${draft.path}. ` +
        `Give ${quote(to)} the same place in that list as ${quote(from)}, then run this again.`,
    );
  }
  refuseLostClientRules(draft, source, to);
  return renamed;
}

/** A client's settings restrict a server by its name, and they are not ours to rewrite. */
function refuseLostClientRules({ path, root }: ConfigDraft, source: ServerSource, to: string): void {
  const read = createRuleReader({ file: path, root }, process.env);
  const projects = [source.projectDir, process.cwd()];
  const [before, after] = [read(source, projects), read({ ...source, name: to }, projects)];
  const fixes = (['hide', 'ask'] as const).flatMap((key) => {
    const kept = [findValue(source.value, [key]), after[key]].flat();
    const lost = before[key].filter((glob) => !kept.includes(glob));
    return lost.length > 0 ? `${lost.map((glob) => quote(glob, 128)).join(', ')} to "${key}"` : [];
  });
  if (fixes.length === 0) return;
  throw new OperatorError(
    `rules in ${before.files.join(', ')} restrict ${quote(source.name)} by its name, and would stop applying. ` +
      `Add ${fixes.join(' and ')} in its entry, then run this again.`,
  );
}

/** Also clears up after an entry that was deleted by hand, whose rules are otherwise kept in case it returns. */
export function remove(config: Config, _options: object, output: Output, typed: string): Promise<void> {
  const name = typed.normalize();
  return withInstallation(config, output, async ({ store }) => {
    const { db } = store;
    const entry = config.servers.find((server) => server.name === name);
    const wasConfigured = entry !== undefined;
    // Without its entry a tunnel would go on serving, and no longer under that entry's "ask" or "disabled".
    if (!isOfOtherType(entry) && (await findTunnel(db, name))) {
      throw new OperatorError(
        `${quote(name)} is a tunnel. Remove it with "gatehouse tunnels revoke ${name}"` +
          (entry && entry.kind !== 'webhooks'
            ? `, and then run this again for its entry in ${config.path}.`
            : '.'),
      );
    }
    if (entry?.kind === 'webhooks') {
      throw new OperatorError(
        `${quote(name)} is the built-in inbox. To turn it off, remove the key "webhooks" from ${config.path}.`,
      );
    }
    if (wasConfigured) {
      await editConfigFile(config.path, (draft) => {
        const source = findSources(draft.root, config.path, process.cwd()).find(
          (found) => found.name === name,
        );
        return source ? removeEntry(draft, source.path) : draft;
      });
      output.say(`Removed ${quote(name)} from ${config.path}.`);
    }

    const { grants, ceilings } = await store.transact(async (change) => ({
      ceilings: await countCeilingsNaming(change.db, name),
      grants: await dropServerRules(change, name),
    }));
    await dropIdentity(db, name);
    const wasSignedIn = await hasCredentials(db, name);
    await dropCredentials(db, name);
    const wasPinned = await dropPins(store, name);
    const { numDeletedRows } = await db
      .deleteFrom('upstreams')
      .where('commandLine', '=', '')
      .where('name', '=', name)
      .executeTakeFirstOrThrow();

    if (!wasConfigured) {
      if (grants + ceilings === 0 && numDeletedRows === 0n && !wasPinned && !wasSignedIn)
        throw new OperatorError(
          `${config.path} has no server ${quote(name)}. "gatehouse check" shows those that it has.`,
        );
      output.say(`${quote(name)} was no longer in ${config.path}; dropped what was stored for it.`);
    }
    if (grants > 0) output.say(`Dropped its rules from ${plural(grants, 'grant')}.`);
    if (ceilings > 0) output.say(`Dropped its rules from ${plural(ceilings, 'ceiling')}.`);
  });
}

async function countCeilingsNaming(db: Database, server: string): Promise<number> {
  return [...(await listUsers(db)), ...(await listGroupCeilings(db))].filter(({ ceiling }) =>
    ceiling?.some((rule) => rule.kind !== 'everything' && rule.server === server),
  ).length;
}

async function hasCredentials(db: Database, server: string): Promise<boolean> {
  const rows = db.selectFrom('upstreamCredentials').select('server').where('server', '=', server);
  return (await rows.executeTakeFirst()) !== undefined;
}
