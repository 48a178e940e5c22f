// This module finds and offers the ways to sign in that need no terminal.
import type { Context } from 'hono';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { SIGN_IN_PATH } from '../../../auth/login/links.js';
import { canSignInWithPasskey } from '../../../auth/login/passkeys.js';
import passkeysScript from '../../browser/passkeys.ts?inline';
import type { AppEnv, PageContext } from '../../context.js';
import type { Assets } from '../../layout.js';

export interface SignInMethods {
  /** These lead to other sites that sign people in, such as the identity provider. */
  readonly providerButtons: JSX.Element[];
  readonly hasPasskeys: boolean;
  /** At another spelling of a loopback host, this leads to the one where passkeys work. */
  readonly passkeyLink: JSX.Element | false;
  readonly assets: Assets;
}

export async function findSignInMethods(
  c: Context<AppEnv>,
  { services, features }: PageContext,
  next: string,
): Promise<SignInMethods> {
  const { site } = services;
  const isPublicOrigin = site.originFor(c.req.header('host')) === site.origin;
  const canUsePasskey = await canSignInWithPasskey(services);
  const hasPasskeys = canUsePasskey && isPublicOrigin;
  return {
    providerButtons: features.flatMap((feature) => feature.signInButton?.(services, next) ?? []),
    hasPasskeys,
    passkeyLink: canUsePasskey && !isPublicOrigin && (
      <PasskeyLink origin={site.origin} path={`${SIGN_IN_PATH}?${new URLSearchParams({ next })}`} />
    ),
    assets: hasPasskeys ? { script: passkeysScript } : {},
  };
}

export function PasskeyLink({ origin, path }: { origin: string; path: string }): JSX.Element {
  return (
    <p class="notice">
      Passkeys do not work at this address. To use one,{' '}
      <a href={origin + path}>continue at {new URL(origin).host}</a>.
    </p>
  );
}

/** It is not a form, so that a page keeps the one form that scripts fill. */
export function PasskeyButton({ next }: { next: string }): JSX.Element {
  return (
    <div class="passkey" hidden>
      <div class="actions">
        <button type="button" id="use-passkey" class="primary" data-next={next}>
          Sign in with a passkey
        </button>
      </div>
      <p id="passkey-problem" class="error" role="alert" />
      <p class="or">or</p>
    </div>
  );
}
