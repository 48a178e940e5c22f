// Compiles a matcher into a test of one value.
import { posix } from 'node:path';
import type { Matcher } from '../../config/schema/policy.js';
import type { FileView } from '../../config/servers/file-view.js';
import { type RawJSON, readString } from '../../mcp/raw-json.js';
import { matchesAny } from '../../platform/glob.js';
import { type Destination, parseHostPattern } from '../../platform/host-patterns.js';
import { isInside } from '../../platform/real-paths.js';
import { trySplitCommand } from '../../platform/shell-words.js';
import { findPlaces, foldPath } from './paths.js';

/** A value matches or does not. If it cannot be judged, the finding is text that says why. */
export type Finding = boolean | string;

export type Test = (value: Value) => Finding;

/** A server may compare a longer number exactly, where JavaScript rounds it. */
const SHORT_NUMBER = /^-?[\d.]{1,15}(?:e[+-]?\d\d?)?$/i;

/** URL parsers disagree on the host of a URL with a user, a backslash, a space or an escape in it. */
const PLAIN_URL =
  /^https?:\/\/((?:[\w-]{1,63}\.){0,32}[\w-]{1,63}\.?|\[[\da-f:]+\])(?::\d+)?(?:[?#][^@/]*)?(?:\/|$)/i;
const NOT_IN_URL = /[\s\\\p{Cc}]/u;

/** This is one value of a call's arguments. It remembers what is costly to work out, since many rules may ask. */
export class Value {
  /** It is undefined for null, an object, and a text or number that a server may read differently. */
  readonly scalar: string | number | boolean | undefined;
  readonly view: FileView;
  #places?: ReturnType<typeof readPlaces>;
  #destination?: Destination | undefined;
  #words?: string[] | undefined;

  constructor(raw: RawJSON, view: FileView) {
    this.scalar = readScalar(raw);
    this.view = view;
  }

  get places(): ReturnType<typeof readPlaces> {
    if (typeof this.scalar === 'string') this.#places ??= readPlaces(this.scalar, this.view);
    return this.#places;
  }

  get destination(): Destination | undefined {
    if (typeof this.scalar === 'string') this.#destination ??= readDestination(this.scalar);
    return this.#destination;
  }

  get words(): readonly string[] | undefined {
    if (typeof this.scalar === 'string') this.#words ??= trySplitCommand(this.scalar);
    return this.#words;
  }
}

export function compileMatcher(matcher: Matcher): Test {
  const { equals, oneOf, glob, min, max, under, host, runs } = matcher;
  const tests = [
    equals !== undefined && testOneOf([equals]),
    oneOf && testOneOf(oneOf),
    glob && testGlob(glob),
    (min !== undefined || max !== undefined) && testRange(min, max),
    under && testUnder(under),
    host && testHost(host),
    runs && testRuns(runs),
  ].filter((test) => typeof test === 'function');
  return tests.length === 0 ? () => true : tests.reduce(testBoth);
}

/** A test that does not match settles it, even if the other cannot judge the value. */
function testBoth(first: Test, second: Test): Test {
  return (value) => {
    const finding = first(value);
    const next = finding !== false && second(value);
    return next === false || finding === true ? next : finding;
  };
}

function testOneOf(choices: readonly Value['scalar'][]): Test {
  const types = new Set(choices.map((choice) => typeof choice));
  // Many servers take "true" for true, and "5" for 5.
  return ({ scalar }) => (types.has(typeof scalar) ? choices.includes(scalar) : 'is of another type');
}

function testGlob(globs: readonly string[]): Test {
  return ({ scalar }) => (typeof scalar === 'string' ? matchesAny(globs, scalar) : 'is not text');
}

function testRange(min = -Infinity, max = Infinity): Test {
  return ({ scalar }) =>
    typeof scalar === 'number' ? scalar >= min && scalar <= max : 'is not a number of up to 15 digits';
}

function testUnder(written: readonly string[]): Test {
  const plain = written.map((folder) => posix.resolve(folder));
  const plainFolded = plain.map(foldPath);
  return ({ places, view }) => {
    if (!places) return 'is not an absolute path that can be resolved';
    // A path that is reached has no link on the way, so a folder that it starts with needs no resolving.
    if (areInside(plain, places.reached)) return true;
    const folders = written.flatMap(
      (folder) => findPlaces(folder, view, places.reached.at(-1))?.reached ?? posix.resolve(folder),
    );
    if (areInside(folders, places.reached)) return true;
    const folded = [...plainFolded, ...folders.filter((folder) => !plain.includes(folder)).map(foldPath)];
    const mayBeInside = places.folded.some((path) => areInside(folded, [path]));
    return mayBeInside && 'may lead both into the folder and out of it';
  };
}

function areInside(folders: readonly string[], paths: readonly string[]): boolean {
  return paths.every((path) => folders.some((folder) => isInside(folder, path)));
}

/** Unlike a sandbox's list, a host here covers every port, or a `deny` would miss the others. */
function testHost(hosts: readonly string[]): Test {
  const patterns = hosts.flatMap((host) => parseHostPattern(host) ?? []);
  return ({ destination }) => {
    if (!destination) return 'is not a plain http or https URL';
    return patterns.some(
      ({ host, port, isWildcard }) =>
        (isWildcard ? destination.host.endsWith(`.${host}`) : destination.host === host) &&
        (port === undefined || port === destination.port),
    );
  };
}

function testRuns(commands: readonly string[]): Test {
  const starts = commands.map(trySplitCommand);
  return ({ words }) =>
    words
      ? starts.some((start) => start?.every((word, index) => word === words[index]))
      : 'is not one simple command';
}

function readScalar(raw: RawJSON): Value['scalar'] {
  const text = readString(raw);
  if (text !== undefined) return /[\0\p{Cs}]/u.test(text) ? undefined : text;
  if (raw === 'true' || raw === 'false') return raw === 'true';
  return SHORT_NUMBER.test(raw) || String(Number(raw)) === raw ? Number(raw) : undefined;
}

function readPlaces(path: string, view: FileView) {
  const places = findPlaces(path, view);
  if (!places) return undefined;
  const { written, reached } = places;
  return { reached, folded: [...new Set([written, ...reached])].map(foldPath) };
}

function readDestination(text: string): Destination | undefined {
  const url = NOT_IN_URL.test(text) ? null : URL.parse(text);
  const host = url?.hostname;
  // An address such as 0x7f.1 is a name to some parsers.
  if (!url || !host || host !== PLAIN_URL.exec(text)?.[1]?.toLowerCase()) return undefined;
  return {
    host: host.replace(/^\[|[\].]$/g, ''),
    port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
  };
}
