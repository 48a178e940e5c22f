// This module finds and offers the ways to sign in that need no terminal.
import type { Context } from 'hono';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { canSignInWithPasskey } from '../../../auth/login/passkeys.js';
import passkeysScript from '../../browser/passkeys.ts?inline';
import type { AppEnv, PageContext } from '../../context.js';
import type { Assets } from '../../layout.js';

export interface SignInMethods {
  /** These lead to other sites that sign people in, such as the identity provider. */
  readonly providerButtons: JSX.Element[];
  readonly hasPasskeys: boolean;
  readonly assets: Assets;
}

export async function findSignInMethods(
  c: Context<AppEnv>,
  { services, features }: PageContext,
  next: string,
): Promise<SignInMethods> {
  const isPublicOrigin = services.site.originFor(c.req.header('host')) === services.site.origin;
  const hasPasskeys = isPublicOrigin && (await canSignInWithPasskey(services));
  return {
    providerButtons: features.flatMap((feature) => feature.signInButton?.(services, next) ?? []),
    hasPasskeys,
    assets: hasPasskeys ? { script: passkeysScript } : {},
  };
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
