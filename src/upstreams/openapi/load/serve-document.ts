import type { OpenAPIServerConfig } from '../../../config/config.js';
import { plural, quote } from '../../../platform/text.js';
import type { Connection } from '../../upstream.js';
import { DocumentCalls } from './document-calls.js';
import type { DocumentListing, Loaded } from './loaded.js';
import { describeScheme } from './mark-requests.js';

/** One version of a document. A call keeps the version that it was checked against, also past a reload. */
export interface Served extends Pick<Loaded, 'baseUrl' | 'securitySchemes'> {
  readonly listing: DocumentListing;
  readonly connection: Connection;
  readonly calls: DocumentCalls;
}

export function serveDocument(
  { loaded, digest }: { readonly loaded: Loaded; readonly digest: string },
  config: OpenAPIServerConfig,
  closing: AbortSignal,
): Served {
  const { format, baseUrl, securitySchemes, tools, roles, skipped, instructions } = loaded;
  const handshake = { protocolVersion: `${format} #${digest.slice(0, 16)}`, features: [], instructions };
  const calls = new DocumentCalls(loaded, config, closing);
  const needs = { tool: [] };
  const warnings = [...loaded.warnings, ...findIdleCredentials(config, loaded)];
  return {
    baseUrl,
    securitySchemes,
    connection: { handshake, call: (call) => calls.call(call) },
    calls,
    listing: {
      handshake,
      tools: tools.map(({ definition }) => ({ definition, needs })),
      roles,
      notes: { skipped, warnings },
    },
  };
}

/** The lines for the log when a version comes into service. */
export function describeNews(
  before: Served | undefined,
  after: Served,
  config: OpenAPIServerConfig,
): string[] {
  const { skipped, warnings } = after.listing.notes;
  const known = before?.listing.notes;
  const lines = warnings.filter((warning) => !known?.warnings.includes(warning));
  if (skipped.length > (known?.skipped.length ?? 0))
    lines.push(`${plural(skipped.length, 'operation')} cannot be offered; "gatehouse doctor" says why`);
  return before ? [describeReload(before, after, config), ...lines] : lines;
}

/** Names whatever now sends a call or a credential elsewhere, since `pin` may be off. */
function describeReload(before: Served, after: Served, { credentials }: OpenAPIServerConfig): string {
  const moves = [...credentials.keys()].flatMap((name) => {
    const [was, is] = [before, after].map(({ securitySchemes }) => describeScheme(securitySchemes[name]));
    return was === is ? [] : `the credential ${quote(name)} was sent as ${was}, and now as ${is}`;
  });
  if (before.baseUrl !== after.baseUrl)
    moves.push(`calls went to ${before.baseUrl}, and now to ${after.baseUrl}`);
  const { handshake, tools } = after.listing;
  const reloaded = `its document was reloaded: ${handshake.protocolVersion}, ${plural(tools.length, 'tool')}`;
  return [reloaded, ...moves].join('; ');
}

function findIdleCredentials({ credentials }: OpenAPIServerConfig, { securitySchemes }: Loaded): string[] {
  const schemes = Object.keys(securitySchemes);
  const fix =
    schemes.length > 0
      ? `It has ${schemes
          .slice(0, 16)
          .map((name) => quote(name))
          .join(', ')}`
      : 'It has none, so use "headers"';
  return [...credentials.keys()]
    .filter((name) => !schemes.includes(name))
    .map(
      (name) =>
        `The credential ${quote(name)} is not sent, because the document has no such security scheme. ${fix}.`,
    );
}
