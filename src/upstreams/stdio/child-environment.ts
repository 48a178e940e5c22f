// The environment that a child process gets.
import type { StdioServerConfig } from '../../config/config.js';

const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE)$/i;

/** What Windows has in place of HOME and USER, and needs to start a program at all. */
const INHERITED_ON_WINDOWS =
  /^(USERNAME|USERPROFILE|HOMEDRIVE|HOMEPATH|APPDATA|LOCALAPPDATA|SYSTEMROOT|SYSTEMDRIVE|COMSPEC|PATHEXT|PROGRAMFILES|PROCESSOR_ARCHITECTURE)$/i;

/** These find the daemon. Others that start with DOCKER_, such as DOCKER_PASSWORD, hold secrets. */
const INHERITED_BY_DOCKER =
  /^DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS|TLS_VERIFY|API_VERSION|DEFAULT_PLATFORM)$/i;
const DOCKER_COMMAND = /(^|[\\/])docker(-compose)?(\.exe)?$/i;

/** A child gets an allow-list, because the gateway's environment holds its secret and other servers' keys. */
export function buildChildEnvironment(
  parent: Readonly<Record<string, string | undefined>>,
  { command, env }: Pick<StdioServerConfig, 'command' | 'env'>,
): Record<string, string | undefined> {
  const inherited = Object.entries(parent).filter(
    ([name]) =>
      INHERITED.test(name) ||
      (process.platform === 'win32' && INHERITED_ON_WINDOWS.test(name)) ||
      (DOCKER_COMMAND.test(command) && INHERITED_BY_DOCKER.test(name)),
  );
  return { ...Object.fromEntries(inherited), ...env };
}
