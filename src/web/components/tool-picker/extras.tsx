// This part of the tool picker lists the roles and single tools that can be added to a server's choice.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { isRenamed } from '../../../gateway/catalog/naming.js';
import { printable } from '../../../platform/text.js';
import { describeItems } from '../../access-summary.js';
import { formatContext, formatTools } from '../../browser/shared.js';
import { abridge } from '../abridge.js';
import { costOf } from './cost.js';
import { Count, toAttributes } from './count.js';
import { type Choice, type ServerChoices, type ToolChoice, toToolRule } from './server-choices.js';

const DESCRIPTION_LENGTH = 110;
const TOOLS_PER_PAGE = 300;
const UNFILTERED_ROWS = 12;

/** The query of the page's address. Its `tools` names a server whose tools are all listed, however many. */
export type ListView = Readonly<Record<string, string>>;

/** Picks the servers whose every tool gets a checkbox: the smallest, while there is room. The others load on request. */
export function pickWholeLists(servers: readonly ServerChoices[], view: ListView): Set<ServerChoices> {
  const whole = new Set(servers.filter(({ name }) => name === view.tools));
  let room = TOOLS_PER_PAGE;
  for (const server of servers.toSorted((a, b) => a.tools.length - b.tools.length)) {
    room -= server.tools.length;
    if (room >= 0) whole.add(server);
  }
  return whole;
}

interface Props {
  readonly server: ServerChoices;
  readonly view: ListView;
  readonly isWhole: boolean;
}

/** These checkboxes add roles and single tools to a server's choice. */
export function ExtraChoices({ server, view, isWhole }: Props): JSX.Element | null {
  const { name, read, roles, patterns, tools } = server;
  const count = roles.length + patterns.length + tools.length;
  if (count === 0) return null;
  const field = `also:${name}`;
  const readGroups = new Set(read.gives);
  const shownTools = isWhole ? tools : tools.filter(({ checked }) => checked);
  // The list scrolls, and what is already ticked must not be out of sight. Next come those that Read lacks.
  const rows = [
    ...roles.map((role) => ({
      rank: role.checked ? 0 : 1,
      row: <RuleRow field={field} kind="Role" choice={role} />,
    })),
    ...patterns.map((pattern) => ({
      rank: 0,
      row: <RuleRow field={field} kind="Pattern" choice={pattern} />,
    })),
    ...shownTools.map((tool) => {
      const isInRead = readGroups.has(tool.group);
      const row = <ToolRow field={field} tool={tool} isInRead={isInRead} />;
      return { rank: tool.checked ? 0 : isInRead ? 3 : 2, row };
    }),
  ].toSorted((a, b) => a.rank - b.rank);
  const id = `tools-${Buffer.from(name).toString('base64url')}`;
  return (
    <details id={id} open={rows[0]?.rank === 0 || name === view.tools}>
      <summary>
        {roles.length > 0 ? 'Add roles or tools' : 'Add single tools'} ({count.toLocaleString('en')})
      </summary>
      {count > UNFILTERED_ROWS && (
        <input type="search" class="filter" placeholder="Filter" aria-label={`Filter the list of ${name}`} />
      )}
      <p class="muted caution if-nothing">
        “Nothing” overrides what is ticked here. Choose “Custom” to give it.
      </p>
      <div class="list">{rows.map(({ row }) => row)}</div>
      {shownTools.length < tools.length && (
        <p class="muted rest">
          <a href={`?${new URLSearchParams({ ...view, tools: name })}#${id}`}>
            List its {formatTools(tools.length)}
          </a>
          <noscript>. That loads the page again, so do it before you choose.</noscript>
        </p>
      )}
    </details>
  );
}

function RuleRow({ field, kind, choice }: { field: string; kind: string; choice: Choice }): JSX.Element {
  return (
    <label class="tick role">
      <input type="checkbox" name={field} {...toAttributes(choice)} />
      <span>
        {kind} <b>{printable(choice.label)}</b>
        <br />
        <Count cost={choice.cost} />
        {choice.items > 0 && <small>{describeItems(choice.items)}</small>}
        {choice.cost.tools > 0 && <small>~{formatContext(choice.cost.tokens)}</small>}
      </span>
    </label>
  );
}

function ToolRow({
  field,
  tool,
  isInRead,
}: {
  field: string;
  tool: ToolChoice;
  isInRead: boolean;
}): JSX.Element {
  const { checked, entry, group } = tool;
  const { tokens } = costOf(entry);
  return (
    <label class="tick">
      <input
        type="checkbox"
        name={field}
        value={toToolRule(entry)}
        checked={checked}
        data-tool={`${group} ${tokens}`}
      />
      <span>
        <code>{printable(entry.ownName)}</code>
        <small>
          {isRenamed(entry) && `Served as ${entry.exposedName}. `}
          {isInRead && <b>In Read. </b>}
          {abridge(entry.description, DESCRIPTION_LENGTH)} (~{formatContext(tokens)})
        </small>
      </span>
    </label>
  );
}
