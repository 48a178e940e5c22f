// These schemas check and normalise the hosts, origins and IP ranges that settings hold.
import { isIP } from 'node:net';
import { isLoopbackHost } from '../../platform/loopback.js';
import { text } from './values.js';

const HOST_NAME = /^[\w-]+(\.[\w-]+)*\.?$/;

export const bindAddress = address(
  'must be an IP address or a host name with no port, such as 127.0.0.1 or 0.0.0.0',
  (value) => {
    const host = value.replace(/^\[(.*)\]$/, '$1');
    return isIP(host) || HOST_NAME.test(host) ? host : undefined;
  },
);

export const publicOrigin = address(
  'must be a URL such as https://mcp.example.com, with no path, query or password',
  (value) => {
    const url = parseBareURL(value.replace(/(?<!\/)\/mcp\/?$/, ''));
    return url && /^https?:$/.test(url.protocol) ? url.origin : undefined;
  },
).refine(
  (origin) => origin.startsWith('https:') || isLoopbackHost(new URL(origin).hostname),
  'must start with https:// unless it is localhost, because tokens travel to it',
);

export const allowedHost = address(
  'must be one host name with an optional port, such as mcp.example.com or gateway:8414',
  (value) => {
    const host = value.replace(/^https?:\/\//i, '').replace(/\/$/, '');
    const url = parseBareURL(`http://${host}`);
    // The URL parser drops port 80, which would widen the entry to every port.
    return url && (host.endsWith(':80') ? `${url.hostname}:80` : url.host);
  },
);

export const allowedOrigin = address('must be one origin, such as https://app.example.com', (value) => {
  const url = parseBareURL(value);
  // `URL.origin` is "null" for the schemes of browser extensions and editors.
  return url && `${url.protocol}//${url.host}`;
});

export const trustedProxy = address('must be an IP address or a range, such as 10.0.0.0/8', (value) => {
  const [, ip = '', bits = '0'] = /^([^/]+)(?:\/(\d+))?$/.exec(value) ?? [];
  const family = isIP(ip);
  return family !== 0 && Number(bits) <= (family === 4 ? 32 : 128) ? value : undefined;
});

function address(problem: string, normalize: (value: string) => string | undefined) {
  return text.transform((value, context) => {
    const normal = normalize(value.trim());
    if (normal === undefined) context.issues.push({ code: 'custom', message: problem, input: value });
    return normal ?? value;
  });
}

/** Parses a URL that has a scheme, one host and perhaps a port, and nothing else. */
function parseBareURL(value: string): URL | undefined {
  if (!URL.canParse(value)) return undefined;
  const url = new URL(value);
  const isOneHost = HOST_NAME.test(url.hostname) || url.hostname.startsWith('[');
  return isOneHost && url.href.replace(/\/$/, '') === `${url.protocol}//${url.host}` ? url : undefined;
}
