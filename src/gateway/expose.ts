import { quote } from '../platform/text.js';
import type { Build } from './build-entries.js';
import type { CheckedItem } from './check-item.js';

/** Whether a problem is that another server holds a name. */
export function isWithholding(problem: string): boolean {
  return problem.includes(' that is withheld, because server ');
}

/** Gives each its exposed name, in its definition too, and leaves out those whose name another server holds. */
export function expose<Item extends CheckedItem>(
  build: Build,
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
