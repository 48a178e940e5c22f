// This module finds and offers the ways to sign in that need no terminal.
import type { Context } from 'hono';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { canSignInWithPasskey } from '../../../auth/login/passkeys.js';
import passkeysScript from '../../browser/passkeys.ts?inline';
import type { AppEnv, PageContext } from '../../context.js';
import type { Assets } from '../../layout.js';

/** The ways to sign in without the terminal. There is a script where a passkey could work. */
export interface SignInMethods extends Assets {
  /** The identity provider's name. */
  readonly provider: string | undefined;
}

/** What a page needs for a `PasskeyButton` and an `SSOButton`. */
export async function findSignInMethods(
  c: Context<AppEnv>,
  { services }: PageContext,
): Promise<SignInMethods> {
  const isPublicOrigin = services.site.originFor(c.req.header('host')) === services.site.origin;
  const script = isPublicOrigin && (await canSignInWithPasskey(services)) ? passkeysScript : undefined;
  return { script, provider: services.config.sso?.name };
}

/** Not a form, so that a page keeps the one form that scripts fill. */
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
