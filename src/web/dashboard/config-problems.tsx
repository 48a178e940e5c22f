import type { JSX } from 'hono/jsx/jsx-runtime';
import { printable } from '../../platform/text.js';
import { useLevel } from '../session/sight.js';

/** Only an admin is told the causes, which name the host's paths and servers that others may not see. */
export function ConfigProblems({ problems }: { problems: readonly string[] }): JSX.Element | null {
  const isAdmin = useLevel() === 'admin';
  if (problems.length === 0) return null;
  return (
    <section id="config-problems" class="notice alert" aria-label="Config problems">
      <b>The saved config is not fully in force.</b>
      {isAdmin ? (
        <ul>
          {problems.map((problem) => (
            <li>{printable(problem)}</li>
          ))}
        </ul>
      ) : (
        ' An admin can see why here, or with "gatehouse status".'
      )}
    </section>
  );
}
