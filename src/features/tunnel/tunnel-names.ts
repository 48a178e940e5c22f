// Tunnels share their names with the servers in the config. These rules decide which of them has a name.
import { isOfOtherType } from '../../admin/servers/tunnels.js';
import type { ServerEntry } from '../../config/config.js';
import { TUNNEL_NAME } from '../../config/servers/tunnel.js';
import { OperatorError } from '../../platform/operator-error.js';

/** Throws unless a new tunnel can have this name beside the configured servers. */
export function checkTunnelName(name: string, entries: readonly ServerEntry[]): void {
  if (!TUNNEL_NAME.test(name)) {
    throw new OperatorError(
      'a tunnel\'s name has 1 to 64 lower-case letters, digits or "-", and starts with a letter or digit, as in "home-nas".',
      2,
    );
  }
  if (name === 'default')
    throw new OperatorError(
      '"default" is kept for the server of "serve -- COMMAND". Choose another name.',
      2,
    );

  const entry = entries.find((server) => server.name === name);
  if (entry?.kind === 'broken')
    throw new OperatorError(
      `the config's server "${name}" is faulty. Mend it first, or choose another name.`,
    );
  if (entry?.kind === 'webhooks')
    throw new OperatorError(`"${name}" is the name of the webhook inbox. Choose another name.`);
  if (isOfOtherType(entry)) {
    throw new OperatorError(
      `the config has a server "${name}" that is not a tunnel. ` +
        `Choose another name, or remove that one first with "gatehouse servers remove ${name}".`,
    );
  }
}
