// The importer adds one server of another program's file to the config.
import { isDeepStrictEqual } from 'node:util';
import { quote } from '../../platform/text.js';
import { addEntry, type ConfigDraft, setEntryKey } from '../edit/draft.js';
import { checkEntry } from '../edit/entry-check.js';
import { extractKeys, insertKeys, type KnownSecrets } from '../edit/written-keys.js';
import { ConfigFault } from '../faults.js';
import { findAllSources } from '../servers/sources.js';
import { findAllowKeys, readRestrictions } from '../servers/tool-restrictions.js';
import { URL_KEYS } from '../servers/translation.js';
import { findValue, isTable, type Table } from '../table.js';
import type { Variables } from '../variables.js';
import { pointsAtGateway } from './gateway-entry.js';
import type { ImportCandidate } from './import-candidates.js';

interface ImportingGateway {
  /** The gateway is known to answer at these origins. */
  readonly origins: readonly string[];
  readonly variables: Variables;
  readonly secrets: KnownSecrets;
  readonly movesKeys: boolean;
}

export interface ImportResult {
  readonly draft: ConfigDraft;
  readonly isImported: boolean;
  /** The entry refers to these by name, so they must be stored. */
  readonly keys?: ReadonlyMap<string, string>;
  /** This says what became of the server. It quotes no value but tools' names. */
  readonly summary: string;
}

/** Adds the server to the draft, unless it is there already or should not be. */
export function importCandidate(
  { original, draft }: Readonly<Record<'original' | 'draft', ConfigDraft>>,
  candidate: ImportCandidate,
  { origins, variables, secrets, movesKeys }: ImportingGateway,
): ImportResult {
  const { entry } = candidate;
  const leave = (summary: string): ImportResult => ({ draft, isImported: false, summary });
  if (!entry) return leave('skipped: its entry is not an object');
  if (pointsAtGateway(entry, origins, variables)) return leave('skipped: it points back at this gateway');
  const verdict = checkEntry(candidate.name, entry, variables);
  if (verdict.kind === 'faulty') return leave(`skipped: ${verdict.problem}`);

  const present = new Map(findAllSources(draft.root, draft.path).map((source) => [source.name, source]));
  const identifyWhole = (table: Table) => identify(insertKeys(table, secrets));
  let name = candidate.name;
  for (let number = 2; present.has(name); number++) {
    const namesake = present.get(name);
    // Restrictions are not compared: a second copy would get round those that the operator has added since.
    if (isTable(namesake?.value) && isDeepStrictEqual(identifyWhole(namesake.value), identifyWhole(entry))) {
      const { path, value } = namesake;
      const missing = findMissingRestrictions(entry, value);
      // People switch a server off in their client once the gateway serves it, and that must not stop it here.
      const isOwn = findValue(original.root, path) !== undefined;
      const copied = [...missing].filter(([key]) => !isOwn || key === 'hide' || key === 'ask');
      const facts = [
        `already there${name === candidate.name ? '' : ` as ${quote(name)}`}`,
        ...copied.map(([key, item]) => `set "${key}" to ${JSON.stringify(item)}`),
        ...(copied.length < missing.size
          ? ['the restrictions of a list of allowed tools or an off switch in this file were not copied']
          : []),
        ...(entry.has('policy') && !isDeepStrictEqual(entry.get('policy'), value.get('policy'))
          ? ['its "policy" in this file was not copied, since the order of rules matters; merge it by hand']
          : []),
      ];
      return {
        draft: copied.reduce((next, [key, item]) => setEntryKey(next, path, key, item), draft),
        isImported: false,
        summary: facts.join('; '),
      };
    }
    name = `${candidate.name}-${number}`;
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
  return { draft: addEntry(draft, name, added), isImported: true, keys, summary: facts.join('; ') };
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

function isOff(entry: Table): boolean {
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
