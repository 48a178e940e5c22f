// This module says what a server runs or calls, without any secret.
import { basename } from 'node:path';
import { match } from 'ts-pattern';
import type { ServerConfig } from '../config/config.js';
import { hideSecrets } from '../platform/text.js';
import { abridge } from './components/abridge.js';

const URL_IN_TEXT = /[a-z][\w+.-]*:\/\/\S+/gi;
/** A long run of letters and digits may be a key that nothing marks as one. */
const POSSIBLE_KEY = /(?=[a-z]*\d)[a-z\d]{16,}/gi;

/** A command names paths and accounts, so only an admin is shown it. */
export function describeTarget(config: ServerConfig, isAdmin: boolean): string | undefined {
  const target = match(config)
    .with({ kind: 'stdio' }, ({ command, args, secrets }) =>
      isAdmin
        ? [basename(hideSecrets(command, secrets)), ...args].map((word) => showWord(word, secrets)).join(' ')
        : 'on the gateway’s machine',
    )
    .with({ kind: 'http' }, ({ url, secrets }) => showHost(url, secrets))
    .with({ kind: 'openapi' }, ({ baseUrl, spec, secrets }) => {
      const url = baseUrl ?? ('url' in spec ? spec.url : undefined);
      return url ? showHost(url, secrets) : 'a REST API';
    })
    .with({ kind: 'atc' }, () => 'the atc daemon')
    .with({ kind: 'tunnel' }, { kind: 'webhooks' }, () => undefined)
    .exhaustive();
  return target && abridge(target, 200);
}

function showWord(word: string, secrets: readonly string[]): string {
  return hideSecrets(word, secrets)
    .replace(URL_IN_TEXT, (url) => showHost(url, secrets))
    .replace(/^\S*\/node_modules\//, '…/')
    .replace(POSSIBLE_KEY, '***');
}

/** The rest of a URL may be a credential. Parsing lowers the case of a host, and so of a secret in it. */
function showHost(url: string, secrets: readonly string[]): string {
  const parsed = URL.parse(url);
  const lowered = secrets.map((secret) => secret.toLowerCase());
  if (!parsed?.hostname || lowered.some((secret) => secret.includes(parsed.hostname))) return '***';
  return hideSecrets(parsed.host, lowered);
}
