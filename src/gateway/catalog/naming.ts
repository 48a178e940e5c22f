// Gives tools and prompts their exposed names, applies the config's overrides, and reports conflicts.
import { quote } from '../../platform/text.js';
import type { CheckedItem } from './definition-checks.js';
import type { CatalogEntry, EntrySource } from './entries.js';
import { toExposedName } from './exposed-names.js';

/** `listAll` has hidden tools too, whose overrides are no mistake. */
export function warnOfIdleOverrides(
  { source: { config }, warn }: EntrySource,
  visible: ReadonlySet<string>,
  listAll: () => readonly string[],
): void {
  const unseen = [...config.overrides.keys()].filter((ownName) => !visible.has(ownName));
  if (unseen.length === 0) return;
  const all = listAll();
  for (const key of unseen.filter((ownName) => !all.includes(ownName))) {
    const meant = all.find((ownName) => toExposedName(config.prefix, ownName) === key);
    const fix =
      meant === undefined ? "a tool's own name, without the prefix" : `the own name, ${quote(meant)}`;
    warn(`has an override for ${quote(key)}, but lists no such tool. Write ${fix}`);
  }
}

/**
 * The config's renames that can hold, by own name. One that would take a name in use is reported, and its tool
 * is served under its own name. A rename that is being served keeps its name against whatever comes later.
 */
export function chooseRenames(build: EntrySource, ownNames: ReadonlySet<string>): Map<string, string> {
  const { name: server, prefix, overrides } = build.source.config;
  const names = build.names.tool;
  const wanted = [...overrides].flatMap(([ownName, { name = ownName }]) =>
    name !== ownName && ownNames.has(ownName) ? [[ownName, name] as const] : [],
  );
  if (wanted.length === 0) return new Map();

  const isServed = ([ownName, name]: readonly [string, string]): boolean =>
    names.renameOf(server, ownName) === name;
  const renames = new Map([...wanted.filter(isServed), ...wanted]);
  function refuse(ownName: string, cause: string): void {
    renames.delete(ownName);
    build.warn(
      `has an override for ${quote(ownName)} whose name is not used, because ${cause}. Choose another`,
    );
  }

  const taken = new Map<string, string>();
  for (const [ownName, name] of renames) {
    const exposed = toExposedName(prefix, name);
    const holder = names.holderOf(exposed) ?? server;
    const rival = taken.get(exposed);
    if (holder !== server) names.refused.add(server);
    if (holder !== server) refuse(ownName, `server ${quote(holder)} holds the name ${exposed}`);
    else if (rival !== undefined) refuse(ownName, `${quote(rival)} is renamed to ${quote(name)} too`);
    else taken.set(exposed, ownName);
  }

  // A tool whose rename is refused needs its own name back, so it joins the queue.
  const unrenamed = [...ownNames].filter((ownName) => !renames.has(ownName));
  for (const ownName of unrenamed) {
    const exposed = toExposedName(prefix, ownName);
    const taker = taken.get(exposed);
    const name = taker === undefined ? undefined : renames.get(taker);
    if (taker === undefined || name === undefined) continue;
    if (isServed([taker, name])) {
      build.warn(
        `has an override for ${quote(taker)} that holds the name ${exposed}, so the tool ${quote(ownName)} ` +
          'is served with a hash after its name. Rename one of them',
      );
    } else {
      refuse(taker, `${exposed} is the name of the tool ${quote(ownName)}`);
      unrenamed.push(taker);
    }
  }
  return renames;
}

/** Whether its exposed name comes from an override. */
export function isRenamed({ ownName, exposedName, source: { config } }: CatalogEntry): boolean {
  const { name = ownName } = config.overrides.get(ownName) ?? {};
  return name !== ownName && exposedName === toExposedName(config.prefix, name);
}

/** Whether a problem is that another server holds a name. */
export function isNameConflict(problem: string): boolean {
  return problem.includes(' that is withheld, because server ');
}

/** Gives each its exposed name, in its definition too, and leaves out those whose name another server holds. */
export function assignNames<Item extends CheckedItem>(
  build: EntrySource,
  kind: 'tool' | 'prompt',
  items: readonly Item[],
  renames?: ReadonlyMap<string, string>,
): (readonly [string, Item])[] {
  const { name: server, prefix } = build.source.config;
  const names = build.names[kind];
  const ownNames = items.map((item) => item.name);
  const { withheld, reaimed } = names.claim(server, prefix, ownNames, renames);
  for (const [ownName, { name, holder }] of withheld) {
    build.warn(
      `has a ${kind} ${quote(ownName)} that is withheld, because server "${holder}" holds the name ${name}. ` +
        `Give one of them another "prefix"${kind === 'tool' ? ', or rename this tool in "overrides"' : ''}`,
    );
  }
  for (const [ownName, { name, former }] of reaimed) {
    build.warn(
      `has an override by which the name ${name} now leads to the tool ${quote(ownName)}, and no longer to ` +
        `${quote(former)}. Refresh the tool list of each client that knew it`,
    );
  }
  return items.flatMap((item) => {
    const exposedName = names.find(server, item.name);
    if (exposedName === undefined) return [];
    item.definition.set('name', JSON.stringify(exposedName));
    return [[exposedName, item] as const];
  });
}
