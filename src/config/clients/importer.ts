// The importer adds one server of another program's file to the config.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { quote } from '../../platform/text.js';
import { addEntry, type ConfigDraft, setEntryKey } from '../edit/draft.js';
import { checkEntry } from '../edit/entry-check.js';
import { extractKeys, insertKeys, type KnownSecrets } from '../edit/written-keys.js';
import { ConfigFault } from '../faults.js';
import { findAllSources, type ServerSource } from '../servers/sources.js';
import { findAllowKeys, readRestrictions } from '../servers/tool-restrictions.js';
import { URL_KEYS } from '../servers/translation.js';
import { findValue, isTable, type Table, toSortedJSON } from '../table.js';
import type { Variables } from '../variables.js';
import { pointsAtGateway } from './gateway-entry.js';
import type { ImportCandidate } from './import-candidates.js';

interface ImportingGateway {
  /** The gateway is known to answer at these origins. */
  readonly origins: readonly string[];
  readonly variables: Variables;
  readonly secrets: KnownSecrets;
  readonly movesKeys: boolean;
  /** A client that shares the config may refuse a key that it does not know. */
  readonly recordsOrigins: boolean;
}

export interface ImportResult {
  readonly draft: ConfigDraft;
  readonly isImported: boolean;
  /** This names the config's server that can take the candidate's place, with all of its restrictions. */
  readonly servedAs?: string | undefined;
  /** The entry refers to these by name, so they must be stored. */
  readonly keys?: ReadonlyMap<string, string>;
  /** This says what became of the server. It quotes no value but tools' names. */
  readonly summary: string;
}

const ORIGINS_KEY = 'importedFrom';

/** Adds the server to the draft, unless it is there already or should not be. */
export function importCandidate(
  drafts: Readonly<Record<'original' | 'draft', ConfigDraft>>,
  candidate: ImportCandidate,
  { origins, variables, secrets, movesKeys, recordsOrigins }: ImportingGateway,
): ImportResult {
  const { draft } = drafts;
  const { entry } = candidate;
  const leave = (summary: string): ImportResult => ({ draft, isImported: false, summary });
  if (!entry) return leave('skipped: its entry is not an object');
  if (pointsAtGateway(entry, origins, variables)) return leave('skipped: it points back at this gateway');
  const verdict = checkEntry(candidate.name, entry, variables);
  if (verdict.kind === 'faulty') return leave(`skipped: ${verdict.problem}`);

  const present = findAllSources(draft.root, draft.path);
  const place = `${[candidate.file, ...candidate.path].join('#')}@`;
  const origin = place + digestTarget(entry);
  const identifyWhole = (table: Table) => identify(insertKeys(table, secrets));
  const namesakes: ServerSource[] = [];
  let name = candidate.name;
  for (let number = 2; present.some((source) => source.name === name); number++) {
    namesakes.push(...present.filter((source) => source.name === name));
    name = `${candidate.name}-${number}`;
  }

  // Restrictions are not compared: a second copy would get round those that the operator has added since.
  const isSame = ({ value }: ServerSource) =>
    isTable(value) && isDeepStrictEqual(identifyWhole(value), identifyWhole(entry));
  const copies = present.filter(({ value }) => listOrigins(value).some((item) => item.startsWith(place)));
  const kept =
    [...copies, ...namesakes].find(isSame) ?? copies.find(({ value }) => listOrigins(value).includes(origin));
  if (kept) {
    const merged = mergeInto(kept, drafts, { name: candidate.name, entry, origin });
    return isSame(kept)
      ? merged
      : { ...merged, summary: `${merged.summary}; the config's entry or key differs, and is kept` };
  }
  if (copies[0]) {
    return leave(
      `already there as ${quote(copies[0].name)}, but this entry has changed since it was imported; ` +
        'make the same change in the config',
    );
  }

  const facts = [
    name === candidate.name
      ? 'imported'
      : `imported, renamed to ${quote(name)} because another server has its name`,
    ...(isOff(entry) ? ['disabled, as it is there'] : []),
    ...candidate.notes,
    ...verdict.notes,
  ];
  const { entry: added, keys } = movesKeys ? extractKeys(name, entry, secrets) : { entry, keys: undefined };
  return {
    draft: addEntry(draft, name, recordsOrigins ? new Map([...added, [ORIGINS_KEY, [origin]]]) : added),
    isImported: true,
    servedAs: name,
    keys,
    summary: facts.join('; '),
  };
}

/** Gives a server of the config the restrictions of another program's entry for it. */
function mergeInto(
  kept: ServerSource,
  { original, draft }: Readonly<Record<'original' | 'draft', ConfigDraft>>,
  { name, entry, origin }: { readonly name: string; readonly entry: Table; readonly origin: string },
): ImportResult {
  const value = isTable(kept.value) ? kept.value : new Map();
  const missing = findMissingRestrictions(entry, value);
  // People switch a server off in their client once the gateway serves it, and that must not stop it here.
  const isOwn = findValue(original.root, kept.path) !== undefined;
  const copied = [...missing].filter(([key]) => !isOwn || key === 'hide' || key === 'ask');
  const [theirSandbox, ourSandbox] = [entry, value].map(
    (table) => table.get('sandbox') ?? table.get('sandboxEnabled'),
  );
  const omissions = [
    ...(copied.length < missing.size
      ? ['the restrictions of a list of allowed tools or an off switch in this file were not copied']
      : []),
    ...(entry.has('policy') && !isDeepStrictEqual(entry.get('policy'), value.get('policy'))
      ? ['its "policy" in this file was not copied, since the order of rules matters; merge it by hand']
      : []),
    ...(theirSandbox && !isDeepStrictEqual(theirSandbox, ourSandbox)
      ? ['its sandbox in this file was not copied; give the entry in the config the same one']
      : []),
  ];
  const facts = [
    `already there${kept.name === name ? '' : ` as ${quote(kept.name)}`}`,
    ...copied.map(([key, item]) => `set "${key}" to ${JSON.stringify(item)}`),
    ...(ourSandbox && !theirSandbox ? ['it runs in a sandbox there'] : []),
    ...omissions,
  ];
  const origins = listOrigins(value);
  if (origins.length > 0 && !origins.includes(origin)) copied.push([ORIGINS_KEY, [...origins, origin]]);
  return {
    draft: copied.reduce((next, [key, item]) => setEntryKey(next, kept.path, key, item), draft),
    isImported: false,
    servedAs: omissions.length === 0 ? kept.name : undefined,
    summary: facts.join('; '),
  };
}

function listOrigins(entry: unknown): string[] {
  return [findValue(entry, [ORIGINS_KEY]) ?? []].flat().map(String);
}

/** The digest tells an edit of the source from an edit of the copy. It covers no key, since the config shows it. */
function digestTarget(entry: Table): string {
  const withoutKeys = extractKeys('', entry, new Map()).entry;
  return hash('sha256', toSortedJSON(identify(withoutKeys)), 'hex').slice(0, 8);
}

/** Returns what an entry runs or dials, in whichever program's spelling. */
function identify(entry: Table): unknown {
  const read = (...keys: readonly string[]) => keys.map((key) => entry.get(key)).find(isFilled);
  return {
    words: [read('command') ?? [], read('args') ?? []].flat().join(' '),
    url: read(...URL_KEYS),
    headers: read('headers', 'http_headers'),
    others: ['env', 'envFile', 'cwd', 'env_http_headers', 'bearer_token_env_var', 'socket'].map((key) =>
      read(key),
    ),
  };
}

function isFilled(value: unknown): boolean {
  return isTable(value) ? value.size > 0 : Boolean(value);
}

export function isOff(entry: Table): boolean {
  return findValue(entry, ['disabled']) === true || findValue(entry, ['enabled']) === false;
}

/** Returns the keys to set in `kept`, with their whole new values, for it to allow no more than `candidate`. */
function findMissingRestrictions(candidate: Table, kept: Table): Map<string, unknown> {
  const missing = new Map<string, unknown>();
  if (isOff(candidate) && !isOff(kept)) missing.set('disabled', true);
  try {
    const [theirs, ours] = [readRestrictions(candidate, []), readRestrictions(kept, [])];
    for (const key of ['hide', 'ask'] as const) {
      const added = theirs[key].filter((glob) => !ours[key].includes(glob));
      if (added.length > 0) missing.set(key, [kept.get(key) ?? [], added].flat());
    }
    const only = ours.only?.filter((glob) => theirs.only?.includes(glob) ?? true) ?? theirs.only;
    if (!isDeepStrictEqual(only, ours.only)) {
      // Another program's key holds exact names, which are the globs without their escapes.
      const key = findAllowKeys(kept)[0] ?? 'only';
      missing.set(key, key === 'only' ? only : only?.map((glob) => glob.replace(/\\(.)/g, '$1')));
    }
  } catch (error) {
    // An entry whose lists are faulty is not served at all.
    if (!(error instanceof ConfigFault)) throw error;
  }
  return missing;
}
