// The types that an OpenAPI document is converted into. They are plain data, so that they can leave the
// loader process, and none points into the document, so that it can be freed.

/** Everything that is needed to make a request from a tool's arguments. */
export interface Operation {
  /** The method is in upper case. */
  readonly method: string;
  /** Starts with `/`, and has no query, fragment or dot segment. Each `{name}` has a parameter. */
  readonly path: string;
  /** Pairs that the document wrote into the path, as in `/files?kind=folder`; still encoded. */
  readonly fixedQuery?: string;
  readonly parameters: readonly Parameter[];
  readonly body?: Body;
  /** The media types of the successful responses, JSON first. Empty where none is named. */
  readonly accept: readonly string[];
  /** Alternatives, each the names of schemes that are sent together. An empty one asks for none. */
  readonly security: readonly (readonly string[])[];
}

/** Where an operation of the document is, whether or not it became a tool. */
export interface DocumentRoute extends Pick<Operation, 'method' | 'path'> {
  /** The path with a fixed choice written in, as `/{sha}.diff` is for `/{sha}.{type}`. */
  readonly spelling?: string;
  /** The own names of its tools. Operations that differ only in a query or a fragment share a route. */
  readonly tools: readonly string[];
  /** It is excluded or skipped, or another operation on its route is. */
  readonly isLeftOut?: boolean;
}

export type ParameterLocation = 'path' | 'query' | 'header' | 'cookie';

/** OpenAPI 3's styles, and Swagger 2.0's `tsv`. */
export type Style =
  'simple' | 'label' | 'matrix' | 'form' | 'spaceDelimited' | 'pipeDelimited' | 'tabDelimited' | 'deepObject';

/** How a value is written, with the specification's defaults filled in. */
export interface Serialization {
  readonly style: Style;
  readonly explode: boolean;
  readonly allowReserved: boolean;
  /** If set, the value is written as this media type, and the style does not apply. */
  readonly contentType?: string;
}

export interface Parameter extends Serialization {
  /** Its name among the tool's arguments. */
  readonly argument: string;
  /** Its name in the request. */
  readonly name: string;
  readonly in: ParameterLocation;
}

/** `text` takes a string and sends it as it is; `binary` takes base64 and sends the bytes. */
export type BodyKind = 'json' | 'form' | 'multipart' | 'text' | 'binary';

export interface Body {
  readonly kind: BodyKind;
  /** The Content-Type to send, never a range. A multipart one still needs its boundary. */
  readonly mediaType: string;
  /** The types and ranges from which a binary body's type is chosen instead, if the document leaves a choice. */
  readonly fileTypes?: readonly string[];
  /** If so, a body made of fields is sent even when no field is given. */
  readonly required: boolean;
  /** The argument that is the whole body. Without one, the body is an object made of `fields`. */
  readonly argument?: string;
  /** With `argument`, these only say how the members of its value are written, by `name`. */
  readonly fields: readonly BodyField[];
}

/** A member of the body. Its serialization matters only in a form or a multipart body. */
export interface BodyField extends Serialization {
  readonly argument: string;
  readonly name: string;
  /** A file in a multipart body: the value, or each item of it, is base64. */
  readonly binary?: boolean;
  /** The types and ranges from which a file's type is chosen, if the document leaves a choice. */
  readonly fileTypes?: readonly string[];
  /** For a file, the optional argument that has its name, or for several files their names. */
  readonly filenameArgument?: string;
}

export type SecurityScheme =
  | { readonly type: 'apiKey'; readonly in: 'header' | 'query' | 'cookie'; readonly name: string }
  /** `scheme` is in lower case, such as `basic` or `bearer`. */
  | { readonly type: 'http'; readonly scheme: string }
  /** Both types take a bearer token. */
  | { readonly type: 'oauth2' | 'openIdConnect' }
  | { readonly type: 'mutualTLS' };

export interface ConvertedTool {
  /** The tool's own name. */
  readonly name: string;
  /** The MCP definition, as JSON text. Its `inputSchema` is self-contained JSON Schema 2020-12. */
  readonly definition: string;
  readonly operation: Operation;
}

export interface SkippedOperation {
  /** The method and the path, as in `GET /pets/{id}`. */
  readonly operation: string;
  readonly reason: string;
}

export interface Converted {
  readonly tools: readonly ConvertedTool[];
  /** A role for each tag, with the own names of its tools. */
  readonly roles: Readonly<Record<string, readonly string[]>>;
  readonly securitySchemes: Readonly<Record<string, SecurityScheme>>;
  /** The document's server URLs, with each variable at its default. They may be relative. */
  readonly servers: readonly string[];
  readonly skipped: readonly SkippedOperation[];
  /** Whole sentences, such as that an `include` matches nothing. */
  readonly warnings: readonly string[];
}

/** Matches an operation if any entry does. Each entry is a glob. */
export interface Selector {
  readonly tags?: readonly string[];
  /** Path templates, as the document writes them. */
  readonly paths?: readonly string[];
  /** An `operationId`, a tool's own name, or a method and a path, as in `DELETE /pets/*`. */
  readonly operations?: readonly string[];
}

export interface ConvertOptions {
  /** Without it, every operation is included. */
  readonly include?: Selector | undefined;
  readonly exclude?: Selector | undefined;
  /** The headers that the config sets, which therefore are no arguments. */
  readonly configuredHeaders?: readonly string[];
}
