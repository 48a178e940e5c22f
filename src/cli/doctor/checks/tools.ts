// These checks report the tools that known clients cannot handle, and the OpenAPI operations that were skipped.

import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import { isRecord, readValue } from '../../../mcp/raw-json.js';
import { TASK_VERSIONS } from '../../../mcp/tasks.js';
import { plural, printable, quote } from '../../../platform/text.js';
import { isDocumentListing } from '../../../upstreams/openapi/load/loader-messages.js';
import type { ExaminedServer } from '../catalog.js';
import { type Finding, ok, warning } from '../findings.js';
import { groupProblems, HIDE_OR_REPORT, nameSome } from '../problem-groups.js';

/** The docs tell users to give the gateway this name in their client, which puts it before every tool's name. */
const CONNECTION = 'gatehouse';

const NAME_LIMITS = [
  { length: 64 - `mcp__${CONNECTION}__`.length, effect: 'Claude Code may refuse a name' },
  { length: 63 - `mcp_${CONNECTION}_`.length, effect: 'Gemini CLI shortens a name' },
  { length: 60 - CONNECTION.length, effect: 'Cursor hides a name' },
];

const COUNT_LIMITS = [
  { count: 40, effect: 'Cursor is reported to degrade past 40' },
  { count: 128, effect: 'VS Code takes 128 in a request' },
  { count: 256, effect: 'Claude Cowork silently drops all but 256' },
  { count: 512, effect: 'Gemini CLI fails past 512' },
];

const PROPERTY_NAME = /^[A-Za-z0-9_.-]{1,64}$/;

/** Finds what a known client cannot handle. There is one finding for each server and kind of trouble. */
export function checkTools(servers: readonly ExaminedServer[]): Finding[] {
  const lists = servers.map(({ record, entries, problems }) => ({
    server: record.name,
    tools: [...entries.tools.values()].filter(({ listed }) => listed),
    problems,
  }));
  const findings = lists.flatMap(({ server, tools, problems }) => [
    ...groupProblems(server, problems),
    ...checkNames(server, tools),
    ...checkSchemas(server, tools),
    ...checkTasks(server, tools),
  ]);
  const total = lists.reduce((sum, { tools }) => sum + tools.length, 0);
  const passed = COUNT_LIMITS.filter(({ count }) => total > count);
  if (passed.length > 0) {
    const largest = lists.reduce((a, b) => (b.tools.length > a.tools.length ? b : a));
    findings.push(
      warning(
        'tools:count',
        `a client that is granted everything gets ${total} tools: ${passed.map(({ effect }) => effect).join('; ')}`,
        `Grant such a client fewer, or set "hide" on a server; ${quote(largest.server)} has the most, ${largest.tools.length}.`,
      ),
    );
  }
  return findings.length > 0 || total === 0
    ? findings
    : [ok('tools', `${plural(total, 'tool')}, with no name or schema that is known to trouble a client`)];
}

function checkNames(server: string, tools: readonly CatalogEntry[]): Finding[] {
  const isOver = (length: number) => (tool: CatalogEntry) => tool.exposedName.length > length;
  const passed = NAME_LIMITS.filter(({ length }) => tools.some(isOver(length)));
  const long = tools.filter((tool) => passed.some(({ length }) => isOver(length)(tool)));
  const effects = passed.map(({ length, effect }) => `${effect} over ${length} characters`).join('; ');
  return report(
    server,
    'long-name',
    long.map(({ exposedName }) => exposedName),
    `whose name is too long once a client adds its own prefix (${effects})`,
    `Give the server a shorter "prefix", or call the gateway something shorter than "${CONNECTION}" in the client.`,
  );
}

function checkTasks(server: string, tools: readonly CatalogEntry[]): Finding[] {
  return (['legacy', 'modern'] as const).flatMap((era) =>
    report(
      server,
      `${era}-task`,
      tools.filter(({ onlyAsTask }) => onlyAsTask === era).map(({ ownName }) => ownName),
      `that runs only as a task, so it is shown only to a client that speaks MCP ${TASK_VERSIONS[era]} and declares tasks`,
      'Use such a client for it, or list it under "hide". The other tools are not affected.',
    ),
  );
}

/** The two that the gateway passes on without a word. */
function checkSchemas(server: string, tools: readonly CatalogEntry[]): Finding[] {
  const referring: string[] = [];
  const oddlyNamed: string[] = [];
  for (const { ownName, listed } of tools) {
    const tool = readValue(listed?.modern);
    if (!isRecord(tool) || !isRecord(tool.inputSchema)) continue;
    const { inputSchema } = tool;
    // Inside a string these quotes would be escaped, and a property of that name would hold an object.
    if (JSON.stringify(inputSchema).includes('"$ref":"')) referring.push(ownName);
    if (!Object.keys(inputSchema.properties ?? {}).every((name) => PROPERTY_NAME.test(name)))
      oddlyNamed.push(ownName);
  }
  return [
    ...report(
      server,
      'ref',
      referring,
      'with "$ref" in its input schema, which Cursor and Gemini CLI may not follow',
      HIDE_OR_REPORT,
    ),
    ...report(
      server,
      'property-name',
      oddlyNamed,
      'with a property name that is not 1 to 64 letters, digits, "_", "." or "-", which Claude may refuse',
      HIDE_OR_REPORT,
    ),
  ];
}

function report(
  server: string,
  kind: string,
  names: readonly string[],
  trouble: string,
  fix: string,
): Finding[] {
  const [first, ...others] = names;
  if (first === undefined) return [];
  const message = `server ${quote(server)} has a tool ${quote(first)} ${trouble}${nameSome(others)}`;
  return [{ ...warning(`tools:${server}:${kind}`, message, fix), names }];
}

/** Reports what was skipped in each OpenAPI document. Operations that are skipped for one reason share a finding. */
export function checkDocuments(servers: readonly ExaminedServer[]): Finding[] {
  return servers.flatMap(({ record: { name, state, listing } }) => {
    if (state !== 'ready' || !isDocumentListing(listing)) return [];
    const subject = `server ${quote(name)}`;
    const byReason = new Map<string, string[]>();
    for (const { operation, reason } of listing.notes.skipped)
      byReason.set(reason, [...(byReason.get(reason) ?? []), operation]);
    return [
      ...[...byReason].map(([reason, names]): Finding => {
        const [first = '', ...others] = names;
        const why = printable(reason).slice(0, 400).replace(/\.$/, '');
        const message = `${subject} skips the operation ${quote(first, 256)}: ${why}${nameSome(others)}`;
        const fix = 'Its other operations work. Correct the document, or list the operation under "exclude".';
        return { ...warning(`skipped:${name}:${printable(first)}`, message, fix), names };
      }),
      ...listing.notes.warnings.map((text, index) =>
        warning(
          `document:${name}:${index + 1}`,
          `${subject}: ${text}`,
          'Correct its entry, or the document.',
        ),
      ),
    ];
  });
}
