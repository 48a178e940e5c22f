// This module drives WebAuthn's two ceremonies through better-auth's passkey plugin.
import type { Sealer } from '../../store/keyring.js';

export type PasskeyRoute =
  | 'GET /passkey/generate-register-options'
  | 'POST /passkey/verify-registration'
  | 'GET /passkey/generate-authenticate-options'
  | 'POST /passkey/verify-authentication';

/** Each ceremony has two steps. The second resolves to undefined if the browser's answer is refused. */
export interface PasskeyCeremonies {
  startEnrolment(userID: string): Promise<PasskeyChallenge>;
  /** Resolves to the new passkey's id. */
  finishEnrolment(userID: string, name: string, answer: PasskeyResponse): Promise<string | undefined>;
  startSignIn(): Promise<PasskeyChallenge>;
  /** Resolves to the passkey's user. */
  finishSignIn(answer: PasskeyResponse): Promise<string | undefined>;
}

interface PasskeyChallenge {
  /** The browser passes these to `navigator.credentials`. */
  readonly options: unknown;
  /** The ticket comes back with the answer, and works once. It is better-auth's cookie, sealed against forgery. */
  readonly ticket: string;
}

export interface PasskeyResponse {
  readonly ticket: string;
  readonly credential: { readonly id: string };
}

interface CeremonyOptions {
  readonly origin: string;
  readonly tickets: Sealer;
  send(route: PasskeyRoute, params: URLSearchParams | string, headers: Headers): Promise<Response>;
  openSession(userID: string): Promise<{ token: string; cookie: string }>;
  closeSession(token: string): Promise<void>;
}

export function createPasskeyCeremonies(parts: CeremonyOptions): PasskeyCeremonies {
  const { origin, tickets, send, openSession, closeSession } = parts;

  async function start(
    route: PasskeyRoute,
    query: Record<string, string>,
    cookie = '',
  ): Promise<PasskeyChallenge> {
    const response = await send(route, new URLSearchParams(query), new Headers({ cookie }));
    if (!response.ok) throw new Error(`better-auth answered ${response.status} to ${route}`);
    const cookies = response.headers.getSetCookie().map((line) => line.split(';')[0]);
    return { options: await response.json(), ticket: tickets.seal(cookies.join('; ')) };
  }

  async function finish(
    route: PasskeyRoute,
    { ticket, credential }: PasskeyResponse,
    name?: string,
    session?: string,
  ) {
    const challenge = tickets.open(ticket);
    if (challenge === undefined) return undefined;
    const cookie = session ? `${session}; ${challenge}` : challenge;
    const headers = new Headers({ cookie, origin, 'content-type': 'application/json' });
    const response = await send(route, JSON.stringify({ response: credential, name }), headers);
    if (response.status >= 500) throw new Error(`better-auth answered ${response.status} to ${route}`);
    return response.ok ? response.json() : undefined;
  }

  /** The plugin wants a session of better-auth's. It lasts for one step, and never leaves the server. */
  async function asUser<T>(userID: string, step: (cookie: string) => Promise<T>): Promise<T> {
    const { token, cookie } = await openSession(userID);
    try {
      return await step(cookie);
    } finally {
      await closeSession(token);
    }
  }

  return {
    startEnrolment: (userID) =>
      asUser(userID, (session) => start('GET /passkey/generate-register-options', { name: userID }, session)),
    finishEnrolment: (userID, name, answer) =>
      asUser(
        userID,
        async (session) => (await finish('POST /passkey/verify-registration', answer, name, session))?.id,
      ),
    startSignIn: () => start('GET /passkey/generate-authenticate-options', {}),
    async finishSignIn(answer) {
      const verified = await finish('POST /passkey/verify-authentication', answer);
      if (verified) await closeSession(verified.session.token);
      return verified?.user.id;
    },
  };
}
