// One loaded version of a document, with its list of tools and its calls.
import type { OpenAPIServerConfig } from '../../../config/config.js';
import type { Answer } from '../../../mcp/request.js';
import { plural, quote } from '../../../platform/text.js';
import { type Call, type Connection, type TransportFailure, unsentFailure } from '../../upstream.js';
import type { CallerOptions, OperationCaller } from '../call/operation-caller.js';
import type { ConvertedTool } from '../operation.js';
import type { DocumentListing, LoadedDocument } from './loader-messages.js';
import { describeScheme } from './request-marks.js';

/** One version of a document. A call keeps the version that it was checked against, also past a reload. */
export interface ServedDocument extends Pick<LoadedDocument, 'baseUrl' | 'securitySchemes'> {
  readonly listing: DocumentListing;
  readonly connection: Connection;
  readonly calls: DocumentCalls;
}

type Server = Pick<CallerOptions, 'oauth'> & { readonly config: OpenAPIServerConfig };

export function serveDocument(
  { loaded, digest }: { readonly loaded: LoadedDocument; readonly digest: string },
  server: Server,
  closing: AbortSignal,
): ServedDocument {
  const { format, baseUrl, securitySchemes, tools, roles, skipped, instructions } = loaded;
  const handshake = { protocolVersion: `${format} #${digest.slice(0, 16)}`, features: [], instructions };
  const calls = new DocumentCalls(loaded, server, closing);
  const needs = { tool: [] };
  const warnings = [...loaded.warnings, ...findIdleCredentials(server.config, loaded)];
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
export function describeChanges(
  before: ServedDocument | undefined,
  after: ServedDocument,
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
function describeReload(
  before: ServedDocument,
  after: ServedDocument,
  { credentials }: OpenAPIServerConfig,
): string {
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

function findIdleCredentials(
  { credentials }: OpenAPIServerConfig,
  { securitySchemes }: LoadedDocument,
): string[] {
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

/** The calls to one version of a document. What makes them is loaded at the first. */
class DocumentCalls {
  readonly #tools: ReadonlyMap<string, ConvertedTool>;
  readonly #options: CallerOptions;
  readonly #closing: AbortSignal;
  #caller: Promise<OperationCaller> | undefined;
  #inFlight = 0;

  constructor(loaded: LoadedDocument, server: Server, closing: AbortSignal) {
    const { tools, baseUrl, securitySchemes, routes } = loaded;
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#options = { ...server, baseUrl, securitySchemes, routes };
    this.#closing = closing;
  }

  get isBusy(): boolean {
    return this.#inFlight > 0;
  }

  async call(call: Call): Promise<Answer | TransportFailure> {
    if (this.#closing.aborted) return unsent('the server was stopped');
    const tool = this.#tools.get(call.name);
    if (!tool) return unsent("the API's document no longer has this operation");
    this.#caller ??= import('../call/operation-caller.js').then(({ createOperationCaller }) =>
      createOperationCaller(this.#options),
    );
    this.#inFlight++;
    try {
      return await (await this.#caller).call(tool.operation, tool.definition, call);
    } finally {
      this.#inFlight--;
    }
  }

  /** Ends the calls in flight. A later one connects anew. */
  async hangUp(): Promise<void> {
    const caller = this.#caller;
    this.#caller = undefined;
    await (await caller)?.close();
  }
}

function unsent(why: string): TransportFailure {
  return unsentFailure(`${why}, so the call was not sent`);
}
