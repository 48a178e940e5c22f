import { request } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * Sends exactly the headers given, and resolves when the response's headers arrive. Whatever host the URL
 * names, it goes to the gateway's own port on loopback, as a proxy in front would send it. A path alone is at the
 * public URL.
 */
export function open(
  gateway,
  url,
  { method = 'GET', headers = {}, body = undefined, signal = undefined } = {},
) {
  const { host, pathname, search } = new URL(url, gateway.publicURL ?? gateway.origin);
  const given = Object.fromEntries(
    Object.entries({ host, ...headers }).filter(([, value]) => value !== undefined),
  );
  return new Promise<import('node:http').IncomingMessage>((resolve, reject) => {
    const options = {
      host: '127.0.0.1',
      port: gateway.port,
      path: pathname + search,
      method,
      headers: given,
    };
    // Keep-alive is asked for so that a refusal does not close the socket under a body that is still being sent.
    request({ ...options, headers: { connection: 'keep-alive', ...given }, agent: false, signal }, resolve)
      .on('error', reject)
      .end(body);
  });
}

export async function send(gateway, url, options?) {
  const response = await open(gateway, url, options);
  const body = await text(response);
  const isJSON = response.headers['content-type']?.startsWith('application/json') && body.trim() !== '';
  return {
    status: response.statusCode,
    headers: response.headers,
    text: body,
    json: isJSON ? JSON.parse(body) : undefined,
  };
}

export function postForm(gateway, url, fields, headers = {}) {
  const entries = Array.isArray(fields) ? fields : Object.entries(fields);
  const body = new URLSearchParams(entries.filter(([, value]) => value !== undefined)).toString();
  return send(gateway, url, {
    method: 'POST',
    headers: { 'content-type': 'application/x-www-form-urlencoded', ...headers },
    body,
  });
}
