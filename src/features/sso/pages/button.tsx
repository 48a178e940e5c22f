// This button starts a sign-in at the identity provider.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { SIGN_IN_PATH } from '../../../auth/login/links.js';

export const SSO_SIGN_IN_PATH = `${SIGN_IN_PATH}/sso`;

export function locateSSOSignIn(next: string): string {
  return `${SSO_SIGN_IN_PATH}?${new URLSearchParams({ next })}`;
}

/** It is a link, so that a page keeps the one form that scripts fill. */
export function SSOButton({ provider, next }: { provider: string; next: string }): JSX.Element {
  return (
    <>
      <div class="actions">
        <a class="button primary" href={locateSSOSignIn(next)}>
          Sign in with <bdi>{provider}</bdi>
        </a>
      </div>
      <p class="or">or</p>
    </>
  );
}
