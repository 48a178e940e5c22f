// These routes sign a user in with a passkey, and add and remove passkeys.
import { z } from 'zod';
import type { PasskeyResponse } from '../../../auth/better-auth/passkey-ceremonies.js';
import {
  addPasskey,
  canHavePasskeys,
  canSignInWithPasskey,
  removePasskey,
  verifyPasskey,
} from '../../../auth/login/passkeys.js';
import { startDashboardSession } from '../../../auth/login/sessions.js';
import { quote } from '../../../platform/text.js';
import { PASSKEY_SIGN_IN_PATH } from '../../browser/shared.js';
import { abridge } from '../../components/abridge.js';
import type { PageContext } from '../../context.js';
import { readSameOriginForm } from '../../forms.js';
import { redirectWithNotice } from '../../notice.js';
import { ADMINS_AND_MEMBERS, type Router } from '../../router.js';
import { completeSignIn, showSignIn } from './routes.js';

const ACCOUNT = '/dashboard/account';

const CREDENTIAL = z.object({
  id: z.string(),
  rawId: z.string(),
  type: z.string(),
  response: z
    .object({
      clientDataJSON: z.base64url(),
      transports: z.array(z.string()).optional(),
      publicKeyAlgorithm: z.number().optional(),
    })
    .catchall(z.string()),
  clientExtensionResults: z.object({}),
});

export function addPasskeyRoutes(router: Router, context: PageContext): void {
  const { services } = context;

  router.post({ path: `${PASSKEY_SIGN_IN_PATH}/challenge`, access: 'open' }, async (c) => {
    await readSameOriginForm(c, context);
    if (!(await canSignInWithPasskey(services))) return c.json({ error: 'no_passkeys' }, 400);
    const wait = context.limitChallenges(c.env.incoming);
    if (wait > 0) return c.json({ error: 'too_many_requests' }, 429, { 'retry-after': String(wait) });
    return c.json(await (await services.loadBetterAuth()).passkeys.startSignIn());
  });

  router.post({ path: PASSKEY_SIGN_IN_PATH, access: 'open' }, async (c) => {
    const form = await readSameOriginForm(c, context);
    const next = form.get('next');
    const answer = tryReadAnswer(form);
    const passkey =
      answer && (await canSignInWithPasskey(services)) && (await verifyPasskey(services, answer));
    if (passkey) {
      const proof = await startDashboardSession(services, passkey.userID, `passkey ${quote(passkey.name)}`);
      return completeSignIn(c, context, proof, next);
    }
    const error = 'That passkey was not accepted. It may have been removed. Try again, or use a link.';
    return showSignIn(c, context, { next, error }, 400);
  });

  router.post(
    { path: `${ACCOUNT}/passkeys/challenge`, access: ADMINS_AND_MEMBERS },
    async (c, { session }) => {
      if (!canHavePasskeys(services.site)) return c.json({ error: 'no_passkeys' }, 400);
      return c.json(await (await services.loadBetterAuth()).passkeys.startEnrolment(session.userID));
    },
  );

  router.post({ path: `${ACCOUNT}/passkeys`, access: ADMINS_AND_MEMBERS }, async (c, { session, form }) => {
    const name = abridge(form.get('name') ?? '', 64).trim() || 'Passkey';
    const answer = tryReadAnswer(form);
    return answer && (await addPasskey(services, { userID: session.userID, name, answer }))
      ? redirectWithNotice(c, context, ACCOUNT, { role: 'status', text: `The passkey “${name}” was added.` })
      : redirectWithNotice(c, context, ACCOUNT, {
          role: 'alert',
          text: 'The passkey could not be verified, and was not added. Try again.',
        });
  });

  router.post(
    { path: `${ACCOUNT}/passkeys/:id/remove`, access: ADMINS_AND_MEMBERS },
    async (c, { session }) => {
      return (await removePasskey(services, session.userID, c.req.param('id')))
        ? redirectWithNotice(c, context, ACCOUNT, { role: 'status', text: 'The passkey was removed.' })
        : redirectWithNotice(c, context, ACCOUNT, { role: 'alert', text: 'That passkey was already gone.' });
    },
  );
}

function tryReadAnswer(form: URLSearchParams): PasskeyResponse | undefined {
  try {
    return {
      ticket: form.get('ticket') ?? '',
      credential: CREDENTIAL.parse(JSON.parse(form.get('credential') ?? '')),
    };
  } catch {
    return undefined;
  }
}
