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
  /** This leads to the gateway's other addresses at which a passkey may have been added. */
  readonly passkeyLink: JSX.Element | false;
  readonly assets: Assets;
}

export async function findSignInMethods(
  c: Context<AppEnv>,
  { services, features }: PageContext,
  next: string,
): Promise<SignInMethods> {
  const { site, publicSite } = services;
  const origin = site.originFor(c.req.header('host'));
  const canUsePasskey = await canSignInWithPasskey(services);
  const hasPasskeys = canUsePasskey && origin === site.origin;
  const otherOrigins = [...new Set([site.origin, publicSite.origin])].filter((other) => other !== origin);
  return {
    providerButtons: features.flatMap((feature) => feature.signInButton?.(services, next) ?? []),
    hasPasskeys,
    passkeyLink: canUsePasskey && otherOrigins.length > 0 && (
      <PasskeyLink origins={otherOrigins} path={`${SIGN_IN_PATH}?${new URLSearchParams({ next })}`} />
    ),
    assets: hasPasskeys ? { script: passkeysScript } : {},
  };
}

export function PasskeyLink({ origins, path }: { origins: readonly string[]; path: string }): JSX.Element {
  return (
    <p class="notice">
      A passkey belongs to one host name, and does not work at another.
      {origins.map((origin) => (
        <>
          {' '}
          <a href={origin + path}>Continue at {new URL(origin).host}</a>.
        </>
      ))}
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
