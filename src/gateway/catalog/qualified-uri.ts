// The format of a URI that names its server.

const QUALIFIED = /^(?:gatehouse:\/\/resource|ui:\/\/gatehouse)\/([^/]+)\/(.*)$/s;

/**
 * A URI or template that names its server. The server's own follows unencoded, so that a template still expands.
 * A view keeps the scheme that hosts require of it.
 */
export function qualifyURI(server: string, uri: string): string {
  const base = uri.startsWith('ui://') ? 'ui://gatehouse' : 'gatehouse://resource';
  return `${base}/${encodeURIComponent(server)}/${uri}`;
}

export function readQualifiedURI(text: string): { server: string; uri: string } | undefined {
  const [, server, uri] = QUALIFIED.exec(text) ?? [];
  try {
    return server === undefined || uri === undefined
      ? undefined
      : { server: decodeURIComponent(server), uri };
  } catch {
    return undefined;
  }
}

/** The URI as the server that it goes to knows it. */
export function toOwnURI(server: string, text: string): string {
  const qualified = readQualifiedURI(text);
  return qualified?.server === server ? qualified.uri : text;
}
