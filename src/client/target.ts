// Validation of the gateway's URL and the token.
import { isLoopbackHost } from '../platform/loopback.js';
import { messageOf } from '../platform/operator-error.js';
import { findProxy } from '../platform/proxy.js';
import { OptionsError } from './errors.js';

export interface TargetOptions {
  /** The gateway's origin, or its `/mcp` URL. Defaults to GATEHOUSE_URL. */
  readonly url?: string | URL | undefined;
  /** Defaults to GATEHOUSE_TOKEN. */
  readonly token?: string | undefined;
  /** Sends the token over plain http to a host other than loopback. Defaults to GATEHOUSE_ALLOW_HTTP. */
  readonly allowHttp?: boolean | undefined;
}

export interface Target {
  /** A ws: or wss: URL. */
  readonly url: string;
  readonly token: string;
  readonly proxy?: URL | undefined;
}

/** Where to dial `path`, and with which token. No message repeats what was given, which may be a misplaced token. */
export function readTarget(
  options: TargetOptions,
  path: string,
  tokenAdvice = '"gatehouse tunnels create NAME"',
): Target {
  const given = String(options.url ?? process.env.GATEHOUSE_URL ?? '').trim();
  const token = (options.token ?? process.env.GATEHOUSE_TOKEN ?? '').trim();
  if (given === '') throw new OptionsError("the gateway's URL is missing. Give it, or set GATEHOUSE_URL.");
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^(http|ws)s?:$/.test(url.protocol))
    throw new OptionsError("the gateway's URL is not an http(s) URL. Write it like https://mcp.example.com.");
  const hasKnownPath = ['', '/mcp', path].includes(url.pathname.replace(/\/$/, ''));
  if (!hasKnownPath || url.search || url.hash || url.username || url.password)
    throw new OptionsError(`the gateway's URL has more than its origin. Write it as ${url.origin}.`);

  const isEncrypted = url.protocol === 'https:' || url.protocol === 'wss:';
  const allowHttp = options.allowHttp ?? /^(1|true)$/.test(process.env.GATEHOUSE_ALLOW_HTTP ?? '');
  if (!isEncrypted && !isLoopbackHost(url.hostname) && !allowHttp) {
    throw new OptionsError(
      `the token would travel to ${url.host} unencrypted. Use https or, on a private network, ` +
        'set GATEHOUSE_ALLOW_HTTP=1.',
    );
  }
  if (token === '') {
    throw new OptionsError(
      `the token is missing. Make one on the gateway with ${tokenAdvice}, and set GATEHOUSE_TOKEN.`,
    );
  }
  if (!/^[!-~]+$/.test(token))
    throw new OptionsError('the token has a space or a character that no token has. Copy it again.');
  try {
    return { url: `${isEncrypted ? 'wss' : 'ws'}://${url.host}${path}`, token, proxy: findProxy(url) };
  } catch (error) {
    throw new OptionsError(`${messageOf(error)}.`);
  }
}
