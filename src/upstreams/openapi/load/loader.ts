// The steps that turn a document's bytes into tools. They run in the loader process.
import { isRecord } from '../../../mcp/raw-json.js';
import { quote } from '../../../platform/text.js';
import { convertDocument } from '../convert/converter.js';
import { asNode, asText } from '../convert/references.js';
import { listRoutes } from './document-routes.js';
import { DocumentFault, type LoadedDocument, type LoadJob } from './loader-messages.js';
import { parseDocument } from './parser.js';
import { markRequests } from './request-marks.js';
import { upgradeSwagger } from './swagger.js';

/** The gateway holds several copies of each definition. */
const MAX_DEFINITIONS_BYTES = 32 * 1024 * 1024;
/** Some descriptions are a whole manual, and every client is sent this as it connects. */
const MAX_INSTRUCTIONS = 1000;

/** Turns a document's bytes into its tools. Throws, with a DocumentFault where it can name the place. */
export function loadDocument(bytes: Buffer, job: LoadJob): LoadedDocument {
  const parsed = parseDocument(bytes, job.label);
  const root = isRecord(parsed) ? parsed : {};
  const format = readFormat(root, job.label);
  if (root.paths !== undefined && !isRecord(root.paths))
    throw new DocumentFault(`${job.label}: paths: must be an object, with a key for each path`);
  const { document, faults } = format.startsWith('Swagger')
    ? upgradeSwagger(root)
    : { document: { ...root, openapi: String(root.openapi) }, faults: undefined };

  const converted = convertDocument(document, job, bytes.length);
  if (converted.tools.reduce((sum, tool) => sum + tool.definition.length, 0) > MAX_DEFINITIONS_BYTES)
    throw new DocumentFault(
      `${job.label}: its references expand to more than ${MAX_DEFINITIONS_BYTES / 2 ** 20} MiB of tools; choose fewer operations with "include"`,
    );
  const { servers, ...rest } = converted;
  const baseUrl = chooseBaseURL(job, servers);
  const basePath = job.baseUrl ? '' : baseUrl.slice(new URL(baseUrl).origin.length);
  return {
    ...rest,
    format,
    baseUrl,
    instructions: readInstructions(root.info),
    routes: listRoutes(document, converted.tools),
    tools: markRequests(converted, basePath),
    skipped: converted.skipped.map(({ operation, reason }) => ({
      operation,
      reason: faults?.get(operation) ?? reason,
    })),
  };
}

function readInstructions(info: unknown): string | undefined {
  const { title, summary, description } = asNode(info);
  const text = [title, summary, description].flatMap((part) => asText(part) ?? []).join('\n\n');
  if (text.length <= MAX_INSTRUCTIONS) return text || undefined;
  return `${text.slice(0, MAX_INSTRUCTIONS).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** In YAML, a version without quotes is a number. */
function readFormat({ openapi, swagger }: Record<string, unknown>, label: string): string {
  const version = /^3(\.\d{1,2}){0,2}(?![\d.])/.exec(String(openapi))?.[0];
  if (version) return `OpenAPI ${version}`;
  if (openapi === undefined && /^2(\.0)*$/.test(String(swagger))) return 'Swagger 2.0';
  const key = openapi === undefined ? 'swagger' : 'openapi';
  const given = openapi ?? swagger;
  throw new DocumentFault(
    given === undefined
      ? `${label} has no "openapi" or "swagger" key at its top; give the API's OpenAPI document as "spec"`
      : `${label}: ${key}: version ${quote(String(given), 20)} is not supported; convert it to OpenAPI 3.0, 3.1 or Swagger 2.0`,
  );
}

/** Addresses come from the operator, so a document may choose a path on its own origin and nothing else. */
function chooseBaseURL({ baseUrl, specURL, label }: LoadJob, servers: readonly string[]): string {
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
