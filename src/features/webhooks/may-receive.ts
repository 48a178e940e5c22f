import { type Grantable, permits } from '../../access/grants/rules.js';
import type { User } from '../../access/users/user.js';
import { WEBHOOKS_SERVER } from '../../config/schema/webhooks.js';

/** The tools that give out a URL. `gatehouse forward` needs the role of the second. */
const URL_TOOLS: readonly Grantable[] = [
  { server: WEBHOOKS_SERVER, toolNames: ['create_webhook_url'], roles: new Set(['build', 'all']) },
  { server: WEBHOOKS_SERVER, toolNames: ['proxy_callback_events'], roles: new Set(['forward', 'all']) },
];

export const NEEDS_CEILING =
  'Webhook URLs need a ceiling that covers webhooks:build or webhooks:forward. An admin can give one on the Users page.';

/** Whether a user may make URLs and have events stored. A member may if a grant of theirs could make a URL. */
export function mayReceive(user: Pick<User, 'level' | 'ceilings'> | undefined): boolean {
  if (!user) return false;
  return (
    user.level === 'admin' || URL_TOOLS.some((tool) => user.ceilings.every((rules) => permits(rules, tool)))
  );
}
