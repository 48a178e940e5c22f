// At `/mcp/SERVER` no other server's names can clash, so tools and prompts go without their prefix.
import { writeObject } from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import type { CatalogEntries, CatalogEntry } from './entries.js';
import { isRenamed } from './naming.js';

export function withOwnNames(entries: CatalogEntries): CatalogEntries {
  const rename = (named: CatalogEntries['tools']) =>
    new Map([...named.values()].map(withOwnName).map((entry) => [entry.exposedName, entry]));
  return { ...entries, tools: rename(entries.tools), prompts: rename(entries.prompts) };
}

function withOwnName(entry: CatalogEntry): CatalogEntry {
  const { ownName, family, source } = entry;
  const name =
    (family === 'tools' && isRenamed(entry) && source.config.overrides.get(ownName)?.name) || ownName;
  const write = (definition: string) =>
    writeObject(splitObject(definition).set('name', JSON.stringify(name)));
  const rename = (listed: CatalogEntry['listed']) =>
    listed && { modern: write(listed.modern), legacy: write(listed.legacy) };
  return {
    ...entry,
    exposedName: name,
    listed: rename(entry.listed),
    listedLocally: rename(entry.listedLocally),
  };
}
