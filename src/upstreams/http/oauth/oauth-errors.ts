// The wording of an authorization server's error, with the key of `oauth` that mends it.
import { quote } from '../../../platform/text.js';

/** The errors that refuse the client itself. All but the first two are GitHub's and Slack's. */
export const CLIENT_ERRORS: readonly string[] = [
  'invalid_client',
  'unauthorized_client',
  'incorrect_client_credentials',
  'invalid_client_id',
  'bad_client_secret',
];

export function describeOAuthError(error: string, description = ''): string {
  const detail = description && `: ${quote(description, 300)}`;
  const fix = findFix(error, description);
  return `the authorization server answered ${quote(error, 40)}${detail}${fix ? `. ${fix}` : ''}`;
}

function findFix(error: string, description: string): string | undefined {
  if (CLIENT_ERRORS.includes(error)) return 'Check "clientId" and "clientSecret" under the server\'s "oauth"';
  if (
    error === 'invalid_target' ||
    error === 'invalid_resource' ||
    /\bresource'? (request )?parameter/.test(description)
  )
    return 'If it takes no "resource" parameter, set the server\'s "oauth.resource" to false';
  if (error === 'invalid_scope' || /\boffline_access\b|^offline tokens/i.test(description))
    return 'List the scopes in the server\'s "oauth.scopes". A "scope" in "oauth.authorizationParams" is sent with nothing added';
  return undefined;
}
