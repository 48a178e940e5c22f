// This component lists a grant's allowances, each with the button that ends it. A viewer sees no arguments.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ListedAllowance } from '../../admin/allowances.js';
import { revealInvisible } from '../../mcp/show-json.js';
import { NotForViewers } from './current-user.js';
import { SessionForm } from './session-form.js';
import { RelativeTime } from './time.js';

interface Props {
  readonly allowances: readonly ListedAllowance[];
  readonly now: number;
}

export function AllowanceList({ allowances, now }: Props): JSX.Element | null {
  if (allowances.length === 0) return null;
  return (
    <section class="card allowances">
      <h2>Allowed without asking</h2>
      <ul>
        {allowances.map(({ id, server, kind, tool, terms, expiresAt }) => (
          <li>
            <div id={`allowance-${id}`}>
              <b>
                <bdi>{server}</bdi> / {kind === 'prompt' && 'prompt '}
                <code>{revealInvisible(tool)}</code>
              </b>
              <NotForViewers>
                {terms.map((term) => (
                  <small>{term}</small>
                ))}
              </NotForViewers>
              <small>
                {expiresAt === null ? (
                  'It lasts until you end it.'
                ) : (
                  <>
                    It ends <RelativeTime at={Date.parse(expiresAt)} now={now} />.
                  </>
                )}
              </small>
            </div>
            <SessionForm action={`/dashboard/allowances/${id}/end`}>
              <button type="submit" aria-describedby={`allowance-${id}`}>
                End
              </button>
            </SessionForm>
          </li>
        ))}
      </ul>
    </section>
  );
}
