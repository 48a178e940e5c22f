// The converter from an OpenAPI 3 document to tools and roles.

import { matchesGlob } from '../../../platform/glob.js';
import { isNearMiss } from '../../../platform/near-miss.js';
import { messageOf } from '../../../platform/operator-error.js';
import { plural, printable, quote } from '../../../platform/text.js';
import type { Converted, ConvertedTool, ConvertOptions, Selector, SkippedOperation } from '../operation.js';
import { createBudgets } from './budget.js';
import { nameRoles, nameTools } from './names.js';
import { type ListedOperation, listOperations } from './operations.js';
import { asList, asNode, asText, createReferences } from './references.js';
import { createIsReserved, readSecuritySchemes } from './security.js';
import { convertOperation } from './tool-definition.js';

/**
 * Turns an OpenAPI 3.x document into tools. It reads nothing else, and does not change the document. Throws if
 * that takes far more work than a document of `bytes` should.
 */
export function convertDocument(given: unknown, options: ConvertOptions = {}, bytes = 0): Converted {
  const document = asNode(given);
  const references = createReferences(document);
  const schemes = readSecuritySchemes(document, references);
  const isReserved = createIsReserved(schemes.values(), options.configuredHeaders ?? []);
  const { operations, unreadable } = listOperations(document, references);
  const toolNames = nameTools(operations);
  const roleNames = nameRoles([...new Set(operations.flatMap(({ tags }) => tags))]);
  const candidates = operations.map((listed) => {
    const name = toolNames.get(listed) ?? '';
    const roles = listed.tags.flatMap((tag) => roleNames.get(tag) ?? []);
    const aliases = [name, listed.label, listed.id ?? name];
    return {
      listed,
      name,
      roles,
      tags: [...listed.tags, ...roles],
      paths: [listed.path],
      operations: aliases,
    };
  });
  const { selected, warnings } = selectOperations(candidates, options);

  const tools: ConvertedTool[] = [];
  const members = new Map<string, string[]>();
  const skipped = unreadable.map(({ path, reason }) => skip(`* ${path}`, reason));
  const servers = readServers(document.servers);
  const elsewhere: string[] = [];
  const budgets = createBudgets(bytes);
  let costliest = { label: '', spent: 0 };
  for (const { listed, name, roles } of selected) {
    const budget = budgets.create();
    try {
      tools.push(convertOperation(listed, name, { document, references, isReserved }, budget));
      for (const role of roles) if (!members.get(role)?.push(name)) members.set(role, [name]);
      if (hasOwnServer(listed, servers)) elsewhere.push(name);
    } catch (error) {
      skipped.push(skip(listed.label, messageOf(error)));
    }
    if (budget.spent() > costliest.spent) costliest = { label: listed.label, spent: budget.spent() };
    if (budgets.isUsedUp())
      throw new Error(
        `its references multiply into too many large schemas, as in ${quote(costliest.label, 128)}; leave such operations out with "include" or "exclude"`,
      );
  }
  if (elsewhere[0] !== undefined)
    warnings.push(
      `The document gives another server for ${plural(elsewhere.length, 'operation')}, such as ${quote(elsewhere[0])}, but every request goes to the base URL. To reach that server, add an entry with its own "baseUrl" and "include".`,
    );
  const [roles, securitySchemes] = [Object.fromEntries(members), Object.fromEntries(schemes)];
  return { tools, roles, securitySchemes, servers, skipped, warnings };
}

function skip(operation: string, reason: string): SkippedOperation {
  return { operation: printable(operation).slice(0, 256), reason: printable(reason).slice(0, 512) };
}

function readServers(servers: unknown): string[] {
  return asList(servers).flatMap((server) => {
    const { url, variables } = asNode(server);
    const fill = (whole: string, name: string) => String(asNode(asNode(variables)[name]).default ?? whole);
    return asText(url)?.replace(/\{([^{}]+)\}/g, fill) ?? [];
  });
}

function hasOwnServer({ source, pathItem }: ListedOperation, servers: readonly string[]): boolean {
  const own = readServers(asNode(source).servers ?? pathItem.servers);
  return own.length > 0 && !own.some((url) => servers.includes(url));
}

/** The names by which a selector knows an operation. */
type Candidate = Required<Selector>;

const KINDS = ['tags', 'paths', 'operations'] as const;

/** Those that are included and not excluded, and a warning for each entry that matches nothing. */
function selectOperations<Item extends Candidate>(
  all: readonly Item[],
  { include, exclude }: ConvertOptions,
): { selected: Item[]; warnings: string[] } {
  const warnings: string[] = [];
  const match = (key: string, selector: Selector = {}) => {
    const matched = new Set<Item>();
    for (const kind of KINDS) {
      for (const glob of selector[kind] ?? []) {
        const found = all.filter((item) => item[kind].some((name) => matchesGlob(glob, name)));
        for (const item of found) matched.add(item);
        if (found.length > 0) continue;
        // A misspelt exclusion must not offer what it was meant for.
        const meant = key === 'exclude' ? all.filter((item) => isNearMiss(glob, item[kind])) : [];
        for (const item of meant) matched.add(item);
        const outcome = meant[0]
          ? ` It is close to ${quote(meant[0][kind][0] ?? '', 128)}, so all that it is close to is left out until you correct it.`
          : '';
        warnings.push(
          `${quote(glob, 128)} in "${key}.${kind}" matches no operation in the document.${outcome}`,
        );
      }
    }
    return matched;
  };
  const [included, excluded] = [match('include', include), match('exclude', exclude)];
  return {
    selected: all.filter((item) => (!include || included.has(item)) && !excluded.has(item)),
    warnings,
  };
}
