// This is the form that a signed-in user posts.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Site } from '../../http/site.js';
import { useLevel } from './current-user.js';

interface Props {
  readonly action: string;
  readonly id?: string;
  readonly class?: string;
  readonly children: Child;
}

/** On loopback, the pages' script fills in the key. A viewer gets none that is refused. */
export function SessionForm({ children, ...attributes }: Props): JSX.Element | null {
  if (useLevel() === 'viewer' && attributes.action !== '/dashboard/sign-out') return null;
  return (
    <form method="post" {...attributes}>
      <input type="hidden" name="ownerKey" value="" />
      {children}
    </form>
  );
}

export function NeedsScript({ site }: { site: Site }): JSX.Element {
  return (
    <>
      {site.isLoopback && (
        <noscript>
          <p class="notice">On a local address, the dashboard needs JavaScript.</p>
        </noscript>
      )}
    </>
  );
}
