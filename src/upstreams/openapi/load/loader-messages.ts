// The job that the loader process is given, and the result that it returns.
import type { OpenAPIServerConfig } from '../../../config/config.js';
import type { Listing } from '../../upstream.js';
import type { Converted, DocumentRoute, SkippedOperation } from '../operation.js';

export const MAX_DOCUMENT_BYTES = 50 * 1024 * 1024;

/** What the loader is told beside the document's bytes. It holds no secret. */
export interface LoadJob extends Pick<OpenAPIServerConfig, 'include' | 'exclude' | 'baseUrl'> {
  /** The document's name in errors. */
  readonly label: string;
  /** The document's URL without its query. It is undefined for a file. */
  readonly specURL: string | undefined;
  readonly configuredHeaders: readonly string[];
}

export interface LoadedDocument extends Omit<Converted, 'servers'> {
  /** Such as `OpenAPI 3.1.0` or `Swagger 2.0`. */
  readonly format: string;
  readonly baseUrl: string;
  readonly instructions: string | undefined;
  /** The routes of all operations, including those that are left out or skipped. */
  readonly routes: readonly DocumentRoute[];
}

export type LoadResult = { readonly loaded: LoadedDocument } | { readonly fault: string };

/** The notes are stored with the list, which is how `doctor` learns them from a running gateway. */
export interface DocumentListing extends Listing {
  readonly notes: { readonly skipped: readonly SkippedOperation[]; readonly warnings: readonly string[] };
}

export function isDocumentListing(listing: Listing | undefined): listing is DocumentListing {
  return listing !== undefined && 'notes' in listing;
}

/** Its message names the document, the place and the fix. */
export class DocumentFault extends Error {}
