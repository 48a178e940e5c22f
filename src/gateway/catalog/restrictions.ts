// Matches a server's "hide", "only", "ask" and "policy" against its tools and prompts, by every name that they have.
import type { CommonServerConfig } from '../../config/config.js';
import { isRecord, type RawJSON, readValue } from '../../mcp/raw-json.js';
import { matchesAny, matchesGlob } from '../../platform/glob.js';
import { isNearMiss } from '../../platform/near-miss.js';
import { quote, quoteSome } from '../../platform/text.js';
import type { Listing } from '../../upstreams/upstream.js';
import { isHashedName, toExposedName } from './exposed-names.js';
import { readQualifiedURI } from './qualified-uri.js';

export type NamedKind = 'tool' | 'prompt';

interface Listed {
  readonly kind: NamedKind;
  readonly ownName: string;
  readonly names: readonly string[];
}

const OWN_NAME_FIX = "Write a tool's own name, without the prefix";

/**
 * Matches the globs of `hide`, `ask` and a grant's ask rules against one server's lists. A restriction applies by
 * any name that a tool or prompt has, and also by a near miss. Permissions go by the own name alone.
 */
export class Restrictions {
  readonly #config: CommonServerConfig;
  readonly #listing: Listing;
  readonly #prefixes: readonly string[];
  readonly #isMatched = new Map<string, boolean>();
  #listed: readonly Listed[] | undefined;

  constructor(config: CommonServerConfig, listing: Listing) {
    this.#config = config;
    this.#listing = listing;
    this.#prefixes = [config.prefix, ...(config.formerPrefixes ?? [])];
  }

  /** Whether the glob matches a name of this tool or prompt, or matches nothing and was probably meant for it. */
  covers(glob: string, kind: NamedKind, ownName: string): boolean {
    if (matchesGlob(glob, ownName)) return true;
    const item = this.#describe(kind, ownName);
    return this.#matches(glob, item) || (!this.matchesAnything(glob) && this.#isMeantFor(glob, item));
  }

  hides(kind: NamedKind, ownName: string): boolean {
    const { hide, only } = this.#config;
    if (kind === 'tool' && only && !matchesAny(only, ownName)) return true;
    return hide.some((glob) => this.covers(glob, kind, ownName));
  }

  /** Whether the server's `ask` holds it. */
  asks(kind: NamedKind, ownName: string, isReadOnly: boolean): boolean {
    return this.#config.ask.some((glob) =>
      glob === '@writes' ? !isReadOnly : this.covers(glob, kind, ownName),
    );
  }

  /** The config's roles that name it in any way, for an ask rule that names the role. */
  listRoles(kind: NamedKind, ownName: string): string[] {
    const { roles, itemRoles } = this.#config;
    return [...roles].flatMap(([role, tools]) => {
      const globs = kind === 'tool' ? tools : (itemRoles.get(role)?.prompts ?? []);
      return globs.some((glob) => this.covers(glob, kind, ownName)) ? [role] : [];
    });
  }

  matchesAnything(glob: string): boolean {
    let isMatched = this.#isMatched.get(glob);
    if (isMatched === undefined) {
      isMatched =
        this.#list().some((item) => this.#matches(glob, item)) || this.#mayMatchURI(toOwnGlob(glob));
      this.#isMatched.set(glob, isMatched);
    }
    return isMatched;
  }

  /** Says what comes of a glob that matches nothing. */
  explainUnmatched(glob: string, effect: 'hidden' | 'held for approval' | 'under that rule'): string {
    const meant = this.#list().filter((item) => this.#isMeantFor(glob, item));
    if (meant.length === 0) return 'It stays in force; correct or remove it';
    const names = quoteSome(meant.map(({ ownName }) => ownName));
    return `It is close to ${names}, which ${meant.length > 1 ? 'are' : 'is'} ${effect} until you correct it`;
  }

  /** One for each name in the config that matches nothing, worded to follow the server's name. */
  listProblems(): string[] {
    const { hide, ask, policy, only = [] } = this.#config;
    // A server with an account for each user has no list of its own to judge by.
    if (hide.length + ask.length + policy.length + only.length === 0 || this.#list().length === 0) return [];
    const report = (key: string, glob: string, outcome: string): string =>
      `has ${quote(glob, 128)} in "${key}", which matches nothing that it lists. ${outcome}`;
    const isUnmatched = (glob: string): boolean => !this.matchesAnything(glob);
    const tools = this.#list().filter(({ kind }) => kind === 'tool');
    return [
      ...hide.filter(isUnmatched).map((glob) => report('hide', glob, this.explainUnmatched(glob, 'hidden'))),
      ...ask
        .filter((glob) => glob !== '@writes' && isUnmatched(glob))
        .map((glob) => report('ask', glob, this.explainUnmatched(glob, 'held for approval'))),
      ...only
        .filter((glob) => !tools.some(({ ownName }) => matchesGlob(glob, ownName)))
        .map((glob) => report('only', glob, OWN_NAME_FIX)),
      ...policy.flatMap(({ tool, then }) => {
        if (tool === '@writes') return [];
        if (then !== 'allow')
          return isUnmatched(tool)
            ? report('policy', tool, this.explainUnmatched(tool, 'under that rule'))
            : [];
        return this.#list().some(({ ownName }) => matchesGlob(tool, ownName))
          ? []
          : report('policy', tool, OWN_NAME_FIX);
      }),
    ];
  }

  /** Every name by which a restriction may know a tool or prompt. */
  #describe(kind: NamedKind, ownName: string): Listed {
    const stems = this.#listStems(kind, ownName);
    return {
      kind,
      ownName,
      names: [
        ...stems,
        ...this.#prefixes.flatMap((prefix) => stems.map((stem) => toExposedName(prefix, stem))),
      ],
    };
  }

  #listStems(kind: NamedKind, ownName: string): string[] {
    const renamed = kind === 'tool' ? this.#config.overrides.get(ownName)?.name : undefined;
    return renamed === undefined ? [ownName] : [ownName, renamed];
  }

  #matches(glob: string, { kind, ownName, names }: Listed): boolean {
    return (
      names.some((name) => matchesGlob(glob, name)) ||
      this.#listStems(kind, ownName).some((stem) =>
        this.#prefixes.some((prefix) => isHashedName(glob, prefix, stem)),
      )
    );
  }

  #isMeantFor(glob: string, { names }: Listed): boolean {
    return !glob.includes('://') && isNearMiss(glob, names);
  }

  /** No list has the URIs that are read through a template, or the views that only a tool names. */
  #mayMatchURI(glob: string): boolean {
    const uris = readNames(this.#listing.resources, 'uri');
    const templates = readNames(this.#listing.resourceTemplates, 'uriTemplate');
    const [scheme] = /^[\w+.-]+:/.exec(glob) ?? [];
    return (
      [...uris, ...templates].some((uri) => matchesGlob(glob, uri)) ||
      (scheme !== undefined && [...templates, 'ui:'].some((template) => template.startsWith(scheme)))
    );
  }

  #list(): readonly Listed[] {
    const { tools, prompts } = this.#listing;
    this.#listed ??= [
      ...readNames(
        tools.map(({ definition }) => definition),
        'name',
      ).map((name) => this.#describe('tool', name)),
      ...readNames(prompts, 'name').map((name) => this.#describe('prompt', name)),
    ];
    return this.#listed;
  }
}

/** Whether `hide` names a resource or template, by its own URI or by the qualified one that clients may see. */
export function hidesURI({ hide }: CommonServerConfig, ownURI: string): boolean {
  return hide.some((glob) => matchesGlob(glob, ownURI) || matchesGlob(toOwnGlob(glob), ownURI));
}

function toOwnGlob(glob: string): string {
  return readQualifiedURI(glob)?.uri ?? glob;
}

export function readNames(definitions: readonly RawJSON[] | undefined, key: string): string[] {
  return (definitions ?? []).flatMap((raw) => {
    const item = readValue(raw);
    const name = isRecord(item) ? item[key] : undefined;
    return typeof name === 'string' ? [name] : [];
  });
}
