// Builds catalog entries from an upstream's lists, applying its restrictions, pins, roles and names.

import type { Grantable } from '../../access/grants/rules.js';
import type { Era } from '../../mcp/protocol.js';
import {
  isRecord,
  type RawJSON,
  type ReadonlyMembers,
  readValue,
  tryParseObject,
  writeObject,
} from '../../mcp/raw-json.js';
import { findServerTasks } from '../../mcp/tasks.js';
import { quote } from '../../platform/text.js';
import type { UpstreamTool } from '../../upstreams/upstream.js';
import { applyPromptPins, applyToolPins, type PinStatus } from '../pins/pin-status.js';
import { compilePolicy, type Subject } from '../policy/compile.js';
import { type CheckedItem, checkItem, checkTool, isLegacyOutputSchema } from './definition-checks.js';
import type { CatalogEntries, CatalogEntry, EntrySource } from './entries.js';
import { assignNames, chooseRenames, warnOfIdleOverrides } from './naming.js';
import { hidesURI, type NamedKind, Restrictions, readNames } from './restrictions.js';
import { ServerRoles } from './server-roles.js';
import { findMissingFeature, gateDefinition } from './supported-definitions.js';
import { matchesTemplate } from './uri-templates.js';

interface Build extends EntrySource {
  readonly roles: ServerRoles;
  readonly restrictions: Restrictions;
}

/** One upstream's lists as clients are to see them. */
export function buildEntries(given: EntrySource): CatalogEntries {
  const { source, listing, pins } = given;
  const restrictions = new Restrictions(source.config, listing);
  const build = { ...given, roles: new ServerRoles(source.config, listing, pins), restrictions };
  for (const problem of restrictions.listProblems()) build.warn(problem);
  const tools = buildTools(build);
  const prompts = buildPrompts(build);
  const subjects = [...tools.map(({ entry }) => entry), ...prompts].map(({ subject }) => subject);
  const withPolicies = compilePolicies(build, subjects);
  const resources = byName(buildResources(build, 'resource', listing.resources));

  const isShown = (uri: string): boolean => !hidesURI(source.config, uri);
  const unlisted = (uri: string): CatalogEntry => toItemEntry(build, 'resource', uri, uri, undefined);
  // Whoever may call a tool may read the views that its accepted definition names.
  for (const { entry, status } of tools) {
    for (const uri of status.views.filter(isShown)) {
      const view = resources.get(uri) ?? unlisted(uri);
      resources.set(uri, { ...view, ...unite(view, entry), claimed: unite(view.claimed, entry.claimed) });
    }
  }
  for (const { entry, status } of tools) {
    for (const uri of status.unacceptedViews.filter(isShown)) {
      const view = resources.get(uri) ?? { ...unlisted(uri), roles: new Set(['all']) };
      resources.set(uri, { ...view, claimed: unite(view.claimed, entry.claimed) });
    }
  }
  const resourceTemplates = byName(buildResources(build, 'template', listing.resourceTemplates));
  if (build.roles.isOverBudget) {
    build.warn(
      'declares roles that take too long to match against its lists, so they cover only the first entries. ' +
        'Declare exact names or "prefix_*" in place of regular expressions, or list less',
    );
  }
  return {
    tools: byName(tools.map(({ entry }) => withPolicies(entry))),
    prompts: byName(prompts.map(withPolicies)),
    resources,
    resourceTemplates,
    compilation: { server: source.config.name, roles: build.roles.everyRole, restrictions, subjects },
    findLinked(uri) {
      const templates = readNames(listing.resourceTemplates, 'uriTemplate');
      const isHidden = [uri, ...templates.filter((text) => matchesTemplate(text, uri))].some(
        (name) => !isShown(name),
      );
      return isHidden ? undefined : { ...unlisted(uri), roles: build.roles.ofURI(uri, [uri]) };
    },
  };
}

/** This is the entry of a tool or a prompt. */
type Callable = CatalogEntry & { readonly subject: Subject };

function compilePolicies(
  { source: { config }, restrictions, warn }: Build,
  subjects: readonly Subject[],
): (callable: Callable) => CatalogEntry {
  const compiled = [config.policy, ...(config.formerPolicies ?? [])].map((policy, index) =>
    compilePolicy(policy, { restrictions, subjects, warn: index === 0 ? warn : () => {} }),
  );
  return (entry) =>
    compiled.some((rules) => rules.has(entry.subject))
      ? { ...entry, policies: compiled.map((rules) => rules.get(entry.subject) ?? []) }
      : entry;
}

function unite(a: Grantable, b: Grantable): Grantable {
  return {
    server: a.server,
    roles: new Set([...a.roles, ...b.roles]),
    toolNames: [...a.toolNames, ...b.toolNames],
  };
}

function buildTools(build: Build): { entry: Callable; status: PinStatus }[] {
  const { source, listing, checks } = build;
  const { config } = source;
  const visible = keepVisible(build, 'tool', listing.tools, ({ definition, needs }, warn) => {
    const tool = checks ? checks.check(definition, warn) : checkTool(definition, warn);
    return tool && { needs, ...applyToolPins(build, tool, definition) };
  });
  // A tool that a pin holds back still has a right to its name.
  const ownNames = new Set(visible.map(({ name }) => name));
  warnOfIdleOverrides(build, ownNames, () => listing.tools.flatMap((tool) => readToolName(tool) ?? []));
  const renames = chooseRenames(build, ownNames);
  const served = visible.filter(({ status }) => !status.isHeld);
  const tasks = findServerTasks(listing.handshake);

  return assignNames(build, 'tool', served, renames).map(([exposedName, tool]) => {
    const { name: ownName, definition, needs, mirrored, status } = tool;
    const description = config.overrides.get(ownName)?.description;
    if (description !== undefined) definition.set('description', JSON.stringify(description));
    const { kind, readOnly, claimsReadOnly } = status;
    const { granted, claimed } = build.roles.ofTool(ownName, readOnly, claimsReadOnly);
    const roles = kind === 'new' ? new Set(['all']) : granted;
    const gated = gateDefinition(definition, needs, listing.handshake);
    const { taskSupport = 'forbidden' } = tryParseObject(definition.get('execution') ?? '{}') ?? {};
    const written = gated && writeForEachEra(gated, taskSupport !== 'forbidden' && tasks !== 'legacy');
    const isLocalOnly = findMissingFeature(needs.remoteCaller ?? [], listing.handshake) !== undefined;
    const toolNames = kind === 'new' ? [] : [ownName];
    const subject: Subject = {
      kind: 'tool',
      ownName,
      isReadOnly: readOnly,
      isNew: kind === 'new',
      definitions: status.definitions,
    };
    return {
      status,
      entry: {
        family: 'tools',
        server: config.name,
        ownName,
        exposedName,
        toolNames,
        description: description ?? tool.description,
        roles,
        asks: build.restrictions.asks('tool', ownName, readOnly),
        policies: [],
        subject,
        // Copying an entry is several times faster if `applyProfiles` adds no key to it.
        profiles: undefined,
        profilePolicies: undefined,
        schemas: status.definitions,
        claimed: toClaimed(build, 'tool', ownName, claimed),
        needs,
        onlyAsTask: taskSupport === 'required' ? tasks : undefined,
        mirrored,
        source,
        listed: isLocalOnly ? undefined : written,
        listedLocally: isLocalOnly ? written : undefined,
      },
    };
  });
}

function toClaimed(
  { source, restrictions, roles: { everyRole } }: Build,
  kind: NamedKind,
  ownName: string,
  roles: ReadonlySet<string>,
): Grantable {
  const named = restrictions.listRoles(kind, ownName).filter((role) => !roles.has(role));
  return {
    server: source.config.name,
    toolNames: [ownName],
    roles: named.length === 0 ? roles : new Set([...roles, ...named]),
    isNamedBy: (glob) => restrictions.covers(glob, kind, ownName),
    serverRoles: everyRole,
    profiles: undefined,
  };
}

type ItemKind = Parameters<typeof checkItem>[0];

function buildPrompts(build: Build): Callable[] {
  const visible = keepVisible(build, 'prompt', build.listing.prompts ?? [], (raw, warn) => {
    const prompt = checkItem('prompt', raw, warn);
    return prompt && applyPromptPins(build, prompt, raw);
  });
  const served = visible.filter(({ isHeld }) => !isHeld);
  return assignNames(build, 'prompt', served).map(([exposedName, { name, definition, kind }]) => {
    const [json, isNew] = [writeObject(definition), kind === 'new'];
    const entry = toItemEntry(build, 'prompt', name, exposedName, json);
    return {
      ...entry,
      roles: isNew ? new Set(['all']) : entry.roles,
      subject: { kind: 'prompt', ownName: name, isReadOnly: false, isNew, definitions: [json] },
    };
  });
}

function buildResources(
  build: Build,
  kind: 'resource' | 'template',
  definitions: readonly RawJSON[] = [],
): CatalogEntry[] {
  return keepVisible(build, kind, definitions, (raw, warn) => checkItem(kind, raw, warn)).map(
    ({ name, definition }) => toItemEntry(build, kind, name, name, writeObject(definition)),
  );
}

function toItemEntry(
  build: Build,
  kind: ItemKind,
  ownName: string,
  exposedName: string,
  json: RawJSON | undefined,
): CatalogEntry {
  const { source, roles, restrictions } = build;
  const { config } = source;
  const family = kind === 'prompt' ? 'prompts' : 'resources';
  const { granted, claimed } = roles.ofItem(family, ownName);
  const listed = json === undefined ? undefined : { modern: json, legacy: json };
  // A server may run a prompt's arguments, and no prompt is marked read-only, so ask rules hold it like a tool.
  const isPrompt = kind === 'prompt';
  return {
    family,
    server: config.name,
    ownName,
    exposedName,
    toolNames: [],
    description: '',
    roles: granted,
    declaredRoles: kind === 'template' && roles.areDeclared ? roles : undefined,
    asks: isPrompt && restrictions.asks(kind, ownName, false),
    policies: [],
    schemas: [],
    claimed: isPrompt
      ? toClaimed(build, kind, ownName, claimed)
      : { server: config.name, toolNames: [], roles: claimed },
    needs: { tool: [family] },
    mirrored: [],
    source,
    listed,
  };
}

/** Keeps the items that are sound and not hidden, each name once. A hidden one's faults are nobody's concern. */
function keepVisible<Raw extends RawJSON | UpstreamTool, Item extends CheckedItem>(
  { source: { config }, restrictions, warn }: Build,
  kind: 'tool' | ItemKind,
  all: readonly Raw[],
  check: (raw: Raw, warn: (problem: string) => void) => Item | undefined,
): Item[] {
  const isHidden = (name: string): boolean =>
    kind === 'tool' || kind === 'prompt' ? restrictions.hides(kind, name) : hidesURI(config, name);
  const visible = new Map<string, Item>();
  for (const raw of all) {
    const problems: string[] = [];
    const item = check(raw, (problem) => problems.push(problem));
    const name = item?.name ?? readToolName(raw);
    if (name !== undefined && isHidden(name)) continue;
    for (const problem of problems) warn(problem);
    if (item && visible.has(item.name))
      warn(`lists the ${kind} ${quote(item.name)} twice; the first is used`);
    else if (item) visible.set(item.name, item);
  }
  return [...visible.values()];
}

/** The name that a tool has, even if it is left out. */
function readToolName(raw: RawJSON | UpstreamTool): string | undefined {
  const tool = typeof raw === 'string' ? undefined : readValue(raw.definition);
  return isRecord(tool) && typeof tool.name === 'string' ? tool.name : undefined;
}

function byName(entries: readonly CatalogEntry[]): Map<string, CatalogEntry> {
  return new Map(entries.map((entry) => [entry.exposedName, entry]));
}

/** With `hidesTasks`, a legacy client is not told to ask for a task that it would not get. */
function writeForEachEra(definition: ReadonlyMembers, hidesTasks: boolean): Record<Era, RawJSON> {
  const modern = writeObject(definition);
  const legacy = new Map(definition);
  const outputSchema = definition.get('outputSchema');
  if (outputSchema !== undefined && !isLegacyOutputSchema(outputSchema)) legacy.delete('outputSchema');
  if (hidesTasks) legacy.delete('execution');
  return { modern, legacy: legacy.size === definition.size ? modern : writeObject(legacy) };
}
