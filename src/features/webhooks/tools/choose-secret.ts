import type { Inbox } from '../inbox.js';
import type { WebhookURL } from '../model.js';
import { findSecretFault, type Provider } from './sign.js';
import { ToolFault } from './tool-fault.js';

/** The secret that was given, or else the one that is saved for the URL, once it is known to suit the provider. */
export async function chooseSecret(
  inbox: Inbox,
  url: WebhookURL,
  provider: Provider,
  given: string | undefined,
): Promise<string | undefined> {
  if (provider === 'generic') return undefined;
  const secret = given ?? (await inbox.readSigningSecret(url.userID, url.id));
  const fault = secret === undefined ? undefined : findSecretFault(provider, secret);
  if (fault === undefined) return secret;
  const name = given === undefined ? 'The secret saved for this URL on the dashboard' : 'signing_secret';
  throw new ToolFault('bad_args', `${name} ${fault}`);
}
