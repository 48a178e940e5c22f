// `gatehouse login` prints a single-use link into the dashboard.
import { renderUnicodeCompact } from 'uqr';
import { withInstallation } from '../../admin/installation.js';
import { getUser, issueLoginLink } from '../../admin/users.js';
import { LOGIN_LINK_MS } from '../../auth/login/links.js';
import type { Config } from '../../config/config.js';
import { createSite } from '../../http/site.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { OWNER_ID } from '../../store/tables.js';
import { sayJSON } from '../support/print.js';

/** The link is alone on stdout, so that it can be piped. */
export function login(
  config: Config,
  { user = OWNER_ID, json }: { user?: string; json?: boolean },
  output: Output,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { serving, isRunning } = installation;
    const { level } = await getUser(installation, user);
    const origin = (isRunning ? serving?.origin : undefined) ?? config.publicUrl ?? serving?.origin;
    if (origin === undefined) {
      throw new OperatorError('there is no URL to sign in at yet. Start "gatehouse serve" first.');
    }
    const link = await issueLoginLink(installation, user, origin);
    if (json) return sayJSON(output, { user, link });
    output.say(link);
    output.log(renderUnicodeCompact(link, { border: 2 }));
    output.warn(
      `this link works once, for ${LOGIN_LINK_MS / 60_000} minutes. Whoever uses it ${level === 'admin' ? 'controls the gateway' : `is signed in as ${user}`}.`,
    );
    if (createSite(origin).isLoopback) {
      const step = (config.publicUrl ?? origin) === origin ? 'set' : 'restart the gateway to apply';
      output.warn(
        `it opens on this machine only. For ${user === OWNER_ID ? 'a phone' : "another's machine"}, ${step} "publicUrl".`,
      );
    }
    if (!isRunning)
      output.warn('warning: the gateway is not running. Start "gatehouse serve" to use the link.');
  });
}
