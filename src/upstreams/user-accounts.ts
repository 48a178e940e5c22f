// The interface of an upstream at which each user has their own account.
import { APPS_EXTENSION } from '../mcp/protocol.js';
import type { RawJSON } from '../mcp/raw-json.js';
import type { Answer, ClientProfile, MCPRequest } from '../mcp/request.js';

/** The own name of the placeholder that replaces a server's tools until a user has linked their account. */
export const LINK_TOOL = 'gatehouse_link';

/** Every user is told this of such a server. The feature gate still checks each user's own connection. */
export const PLACEHOLDER_HANDSHAKE = {
  protocolVersion: 'per user',
  features: [
    'tools',
    'prompts',
    'resources',
    'resources.subscribe',
    'completions',
    'logging',
    `extensions.${APPS_EXTENSION}`,
  ],
};

interface AccountHolder {
  readonly grantID: string;
  readonly userID: string;
  readonly client: ClientProfile;
}

/** The side of an upstream at which each user has their own account. It has lists by grant, and no others. */
export interface UserAccounts {
  /** Looks for the lists of a grant that has not asked for any, such as one that only holds a stream here. */
  discoverGrant(grantID: string): void;
  /** Reads the user's link from the store, and gives a new one a few seconds to yield its lists. */
  load(grantID: string, userID: string): Promise<void>;
  /**
   * Answers a call by a grant that has no lists, with the way to link or the reason. It is undefined once it has.
   * `state` is the upstream's `requestState`, and is present for any round but the first.
   */
  admit(holder: AccountHolder, request: MCPRequest, state: RawJSON | undefined): Promise<Answer | undefined>;
}
