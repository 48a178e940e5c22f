import { quote } from '../../../platform/text.js';
import { DocumentFault, type LoadJob } from './loaded.js';

/** Addresses come from the operator, so a document may choose a path on its own origin and nothing else. */
export function chooseBaseURL({ baseUrl, specURL, label }: LoadJob, servers: readonly string[]): string {
  if (baseUrl) return baseUrl;
  const own = specURL && new URL(specURL).origin;
  const url = (servers.length > 0 ? servers : ['/'])
    .map((server) => URL.parse(server, specURL))
    .find((server) => server && /^https?:$/.test(server.protocol) && server.origin === own);
  if (url) return url.origin + url.pathname.replace(/\/+$/, '');

  const why = specURL
    ? "only a server on the document's own origin is used"
    : 'a file cannot say where calls go';
  const named = servers[0] === undefined ? '' : ` (it names ${quote(servers[0], 200)})`;
  throw new DocumentFault(`${label}: ${why}${named}; set "baseUrl" to the API's address`);
}
