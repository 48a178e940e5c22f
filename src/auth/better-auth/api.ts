// This is all that the gateway asks of better-auth. Only this folder imports the library.
//
// No request from outside is handed to it. Each function builds its own from checked values, so better-auth's other
// routes, and any cookie or header of a caller's, are out of reach.

import type { Database } from '../../store/store.js';
import type { AuthorizationRequest } from '../oauth/authorization-code.js';
import type { AuthenticatedClient } from '../oauth/clients.js';
import type { PasskeyCeremonies } from './passkey-ceremonies.js';

/** It writes in the caller's transaction, `db`, so a step that fails midway leaves nothing and can be repeated. */
export interface BetterAuth {
  issueCode(db: Database, approved: ApprovedRequest): Promise<{ code: string; location: string }>;
  /** Throws an OAuthError if better-auth refuses the request. */
  issueTokens(
    db: Database,
    client: AuthenticatedClient,
    form: Readonly<Record<string, string>>,
  ): Promise<Tokens>;
  readonly passkeys: PasskeyCeremonies;
}

interface ApprovedRequest extends AuthorizationRequest {
  readonly issuer: string;
  readonly userID: string;
  readonly clientID: string;
  readonly grantID: string;
}

export interface Tokens {
  readonly access_token: string;
  readonly token_type: string;
  readonly expires_in: number;
  readonly refresh_token?: string;
  readonly scope: string;
}
