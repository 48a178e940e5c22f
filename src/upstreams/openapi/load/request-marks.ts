// The marks that put an operation's route, credentials and roles into its pinned definition.
import { hash } from 'node:crypto';
import type { Converted, ConvertedTool, SecurityScheme } from '../operation.js';

/**
 * Writes into each definition what its call does and who is granted it. Pins see only definitions, and a
 * document could otherwise point an accepted tool at another path, move a credential or widen a role unseen.
 */
export function markRequests(
  { tools, roles, securitySchemes }: Converted,
  basePath: string,
): ConvertedTool[] {
  const rolesByTool = new Map<string, string[]>();
  for (const role of Object.keys(roles).sort()) {
    for (const name of roles[role] ?? []) rolesByTool.set(name, [...(rolesByTool.get(name) ?? []), role]);
  }
  return tools.map((tool) => {
    const { method, path, security, parameters, body, fixedQuery } = tool.operation;
    const schemes = [...new Set(security.flat())]
      .sort()
      .map((name) => `${name}: ${describeScheme(securitySchemes[name])}`);
    const places = parameters.map(({ argument, name, in: place }) => [argument, place, name]).sort();
    const fields = body?.fields.map(({ argument, name }) => [argument, name]).sort();
    const mark = {
      route: `${method} ${basePath}${path}${fixedQuery ? `?${fixedQuery}` : ''}`,
      roles: rolesByTool.get(tool.name),
      credentials: schemes.length > 0 ? schemes : undefined,
      layout: hash('sha256', JSON.stringify([places, fields, body?.mediaType]), 'base64url').slice(0, 16),
    };
    const definition = JSON.parse(tool.definition);
    definition._meta = { ...definition._meta, 'gatehouse/request': mark };
    return { ...tool, definition: JSON.stringify(definition) };
  });
}

export function describeScheme(scheme: SecurityScheme | undefined): string {
  if (scheme?.type === 'apiKey') return `${scheme.in} ${scheme.name}`;
  return scheme?.type === 'http' ? scheme.scheme : (scheme?.type ?? 'undefined');
}
