// A route throws a Problem to end its request with a page that explains what went wrong.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { useLevel } from './components/current-user.js';
import { Layout } from './layout.js';

export const DASHBOARD_LINK = { href: '/dashboard', label: 'Go to the dashboard' };

/** The advice says, in plain words, what went wrong and what to do. */
export class Problem extends Error {
  readonly status: ContentfulStatusCode;
  readonly title: string;
  readonly link: { readonly href: string; readonly label: string } | undefined;
  /** This OAuth error code is for whoever reports the problem to the app's makers. */
  readonly code: string | undefined;

  constructor(
    status: ContentfulStatusCode,
    title: string,
    advice: string,
    link?: Problem['link'],
    code?: string,
  ) {
    super(advice);
    this.status = status;
    this.title = title;
    this.link = link;
    this.code = code;
  }
}

export function signInIsOver(): Problem {
  return new Problem(
    400,
    'This sign-in is over',
    'It was already answered, it timed out, or its code was used in another browser. Go back to the app and connect again.',
    DASHBOARD_LINK,
  );
}

export function ProblemPage({ problem }: { problem: Problem }): JSX.Element {
  const link = problem.link ?? (useLevel() && DASHBOARD_LINK);
  return (
    <Layout title={problem.title}>
      <h1>{problem.title}</h1>
      <p role="alert">{problem.message}</p>
      {problem.code && (
        <p class="muted">
          Error code: <code>{problem.code}</code>
        </p>
      )}
      {link && (
        <div class="actions">
          <a class="button" href={link.href}>
            {link.label}
          </a>
        </div>
      )}
    </Layout>
  );
}
