// The outbound proxy that the environment names: which URLs go through it, and how to tunnel through it.
import { request as requestHTTP } from 'node:http';
import { BlockList, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { ConnectFailed, describeConnectError } from './connect-errors.js';

type Environment = Readonly<Record<string, string | undefined>>;

/** A proxy would take these for its own machine. */
const THIS_MACHINE = 'localhost,127.0.0.0/8,0.0.0.0,::1,::';

/** The proxy is misnamed, out of reach or unwilling. The message never holds its address or password. */
class ProxyError extends ConnectFailed {}

/** The proxy for a URL, from HTTPS_PROXY or HTTP_PROXY, unless NO_PROXY exempts it. Throws a ProxyError. */
export function findProxy(url: URL, env: Environment = process.env): URL | undefined {
  const read = (name: string): string => (env[name.toLowerCase()] || env[name] || '').trim();
  const isSecure = url.protocol === 'https:' || url.protocol === 'wss:';
  const variable = isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const given = read(variable);
  if (!given) return undefined;
  const port = url.port || (isSecure ? '443' : '80');
  const exemptions = `${THIS_MACHINE},${read('NO_PROXY')}`.toLowerCase().split(/[\s,]+/);
  if (exemptions.some((entry) => isExempt(entry, url.hostname, port))) return undefined;
  const proxy = URL.parse(given.includes('://') ? given : `http://${given}`);
  if (proxy?.protocol === 'http:' || proxy?.protocol === 'https:') return proxy;
  throw new ProxyError(
    `${variable} is not an http(s) URL. Write it like http://proxy.example.com:3128, or list the host in NO_PROXY`,
  );
}

/** An entry is `*`, a name that covers its subdomains, an address or a CIDR range. It may end in a port. */
function isExempt(entry: string, hostname: string, port: string): boolean {
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (name === '*') return true;
  const host = hostname.replace(/^\[|[\].]$/g, '');
  if (!isIP(host)) return `.${host}`.endsWith(name.replace(/^\*?\.?/, '.'));

  const [network = '', prefix] = name.replace(/[[\]]/g, '').split('/');
  const maxBits = isIP(network) === 6 ? 128 : 32;
  if (!isIP(network) || (prefix !== undefined && !(/^\d+$/.test(prefix) && Number(prefix) <= maxBits)))
    return false;
  const range = new BlockList();
  range.addSubnet(network, Number(prefix ?? maxBits), familyOf(network));
  return range.check(host, familyOf(host));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

/** The `Authorization` value for the user and password in a URL, if it has any. */
export function toBasicAuthorization({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64')}`;
}

/** Connects to `host:port` through a proxy, with CONNECT. Rejects with a ProxyError. */
export async function openTunnel(proxy: URL, authority: string, signal?: AbortSignal): Promise<Socket> {
  const request = proxy.protocol === 'https:' ? (await import('node:https')).request : requestHTTP;
  const authorization = toBasicAuthorization(proxy);
  const options = {
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, ...(authorization && { 'proxy-authorization': authorization }) },
    // Node would otherwise check the proxy's certificate against the Host header.
    servername: /^[\d.]+$|^\[/.test(proxy.hostname) ? '' : proxy.hostname,
    agent: false,
    signal,
  };
  return new Promise((resolve, reject) => {
    request(proxy.origin, options)
      .on('error', (error) => reject(unreachableProxy(error)))
      .on('connect', ({ statusCode = 0 }, socket, head) => {
        socket.on('error', () => {}).unshift(head);
        if (statusCode >= 200 && statusCode < 300) return resolve(socket);
        socket.destroy();
        reject(refusedByProxy(statusCode));
      })
      .end();
  });
}

export function unreachableProxy(error: unknown): ProxyError {
  return new ProxyError(
    `the connection to the proxy in HTTPS_PROXY or HTTP_PROXY failed (${describeConnectError(error)})`,
  );
}

export function refusedByProxy(status: number): ProxyError {
  const fix =
    status === 407
      ? 'Put its user and password in HTTPS_PROXY or HTTP_PROXY'
      : 'Have it allow the host, or list the host in NO_PROXY';
  return new ProxyError(`the proxy answered HTTP ${status}. ${fix}`);
}
