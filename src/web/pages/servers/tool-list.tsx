// This is the searchable list of tools on a server's page.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import { revealInvisible } from '../../../mcp/show-json.js';
import { abridge } from '../../components/abridge.js';
import { useLevel } from '../../components/current-user.js';
import { Paging, toPage } from '../../components/paging.js';
import { linkToServer, SERVERS_PATH } from './list-page.js';
import { OverrideNote, ToolBadges } from './tool-page.js';

const TOOLS_PER_PAGE = 200;
const UNFILTERED_TOOLS = 30;
const FIND_LENGTH = 100;

export interface ToolQuery {
  readonly page?: string | undefined;
  /** Words that a tool's names or description must all hold. */
  readonly find?: string | undefined;
}

interface Props {
  readonly server: string;
  readonly tools: readonly CatalogEntry[];
  readonly query: ToolQuery;
}

export function ToolList({ server, tools, query }: Props): JSX.Element {
  if (tools.length === 0) {
    return (
      <p class="muted">
        {useLevel() === 'member' ? (
          'It lists no tools that your ceiling covers.'
        ) : (
          <>
            It lists no tools. Any that are withheld after a change are under{' '}
            <a href="/dashboard/waiting">Waiting</a>.
          </>
        )}
      </p>
    );
  }
  const find = (query.find ?? '').trim().slice(0, FIND_LENGTH);
  const page = toPage(find ? findTools(tools, find) : tools, query.page, TOOLS_PER_PAGE);
  return (
    <>
      {(tools.length > UNFILTERED_TOOLS || find !== '') && (
        <form class="find" action={SERVERS_PATH}>
          <input type="hidden" name="server" value={server} />
          <input
            type="search"
            class="filter"
            name="find"
            value={find}
            maxlength={FIND_LENGTH}
            aria-label="Find a tool"
          />
          <button type="submit">Find</button>
        </form>
      )}
      {page.items.length === 0 && <p class="muted">No tool has those words.</p>}
      <ul class="tools">
        {page.items.map((tool) => (
          <li>
            <a href={linkToServer(server, tool.ownName)}>{revealInvisible(tool.ownName)}</a>
            <ToolBadges tool={tool} />
            <OverrideNote tool={tool} />
            <small>{abridge(tool.description, 140)}</small>
          </li>
        ))}
      </ul>
      <Paging page={page} path={SERVERS_PATH} query={find ? { server, find } : { server }} />
    </>
  );
}

function findTools(tools: readonly CatalogEntry[], find: string): CatalogEntry[] {
  const words = find.toLowerCase().split(/\s+/);
  return tools.filter(({ ownName, exposedName, description }) => {
    const text = `${ownName} ${exposedName} ${description}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
