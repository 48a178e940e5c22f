// These types describe a config after it has been read. The keys that they come from are declared in schema/.
import type { LogFormat } from '../platform/output.js';
import type { Limits } from './schema/limits.js';
import type { WebhooksConfig } from './schema/webhooks.js';
import type { EntryTargets } from './servers/targets.js';
import type { SSOConfig } from './sso.js';

/** Everything that flags, the environment and the config file say, validated and with defaults applied. */
export interface Config {
  /** Absolute, whether or not a file is there. */
  readonly path: string;
  readonly exists: boolean;
  /** Absolute. */
  readonly dataDir: string;
  /** GATEHOUSE_DATABASE_URL, which puts the store in PostgreSQL. It is a credential, and is never shown. */
  readonly databaseUrl: string | undefined;
  /** The address to bind, without brackets. */
  readonly host: string;
  readonly port: number;
  /** Where Prometheus metrics are served. Without a port they are off. */
  readonly metricsHost: string;
  readonly metricsPort: number | undefined;
  /** An origin: no path and no trailing slash. */
  readonly publicUrl: string | undefined;
  /** Lower-case host names, each with or without a port. */
  readonly allowedHosts: readonly string[];
  /** Origins, spelled as a browser sends them. */
  readonly allowedOrigins: readonly string[];
  /** IP addresses and CIDR ranges. */
  readonly trustedProxies: readonly string[];
  readonly logFormat: LogFormat;
  readonly refreshReuse: 'revoke' | 'refuse';
  readonly refreshReuseSeconds: number;
  /** Takes effect only with an https public URL. */
  readonly clientMetadataDocuments: boolean;
  /** With `bodies`, the trail also keeps arguments and structured results. */
  readonly audit: { readonly bodies: boolean };
  /** The http(s) URL that notices are posted to. It is a credential, and is never shown. */
  readonly notify: string | undefined;
  /** Undefined where nobody signs in through a provider. */
  readonly sso: SSOConfig | undefined;
  /** Why `sso` is off although the file has it. It is among the warnings too. */
  readonly ssoFault: string | undefined;
  readonly limits: Limits;
  /** In the file's order. */
  readonly servers: readonly ServerEntry[];
  /** Undefined where the file's servers are not served, or there is no file. */
  readonly targets: EntryTargets | undefined;
  /** The command line after `--`, which replaces the file's servers. */
  readonly commandLine: readonly string[] | undefined;
  readonly warnings: readonly string[];
  /** The config and its env files, each with the fingerprint that it had when it was read. */
  readonly files: ReadonlyMap<string, string>;
  /** Reads the file again, with the same flags and environment. Throws an OperatorError if it is faulty, gone or blank. */
  reload(): Config;
}

export type ServerEntry = ServerConfig | InactiveServer;

export type ServerConfig =
  | StdioServerConfig
  | HTTPServerConfig
  | AtcServerConfig
  | OpenAPIServerConfig
  | TunnelServerConfig
  | WebhooksServerConfig;

/** An entry that is configured but not started: switched off, or faulty. */
export interface InactiveServer {
  readonly kind: 'disabled' | 'broken';
  readonly name: string;
  /** For a broken entry: the file, the place and the fix. */
  readonly cause: string;
  /** Set on a disabled entry of that type. */
  readonly isTunnel?: true;
}

export interface CommonServerConfig {
  readonly name: string;
  /** Empty for none. */
  readonly prefix: string;
  /** Comes from the store. A restriction that uses the names that clients saw under one of these still applies. */
  readonly formerPrefixes?: readonly string[];
  readonly timeoutMs: number;
  /** Globs over own names. A match is neither listed nor callable. */
  readonly hide: readonly string[];
  /** Globs over own names. When present, everything else is hidden. */
  readonly only: readonly string[] | undefined;
  /** The tools whose calls are held for approval: globs over own names, or `@writes`. */
  readonly ask: readonly string[];
  /** What becomes of a tool that is new or has changed. Always `off` where we write the definitions ourselves. */
  readonly pin: 'keep' | 'warn' | 'hold' | 'off';
  /** Of its entry as written, so that only an edit changes it. Absent for a server that has no entry. */
  readonly entryDigest?: string;
  /** Its entry is missing from a save that may be unfinished. */
  readonly isLeaving?: true;
  /** Whether it is told who is calling, in `hub/principal` and `hub/roles`. */
  readonly identity: boolean;
  /** Role name to globs over tools' own names. */
  readonly roles: ReadonlyMap<string, readonly string[]>;
  /** The rest of those roles that are written as an object: globs over prompts' names, and over URIs and templates. */
  readonly itemRoles: ReadonlyMap<string, Readonly<Record<'prompts' | 'resources', readonly string[]>>>;
  /** By a tool's own name. A `name` stands in for the own name in the exposed one. */
  readonly overrides: ReadonlyMap<string, ToolOverride>;
  /** Absent for a kind whose config holds none. */
  readonly secrets?: readonly string[];
}

export interface ToolOverride {
  readonly name?: string | undefined;
  readonly description?: string | undefined;
}

export interface MCPServerConfig extends CommonServerConfig {
  readonly startupTimeoutMs: number;
  /** Values that must not be shown: they are masked in what the server writes and in `check`. */
  readonly secrets: readonly string[];
  /** With `grant`, each grant has a child or a session of its own. */
  readonly isolation: 'shared' | 'grant';
  /** When absent, an idle server keeps running. */
  readonly idleStopMs: number | undefined;
}

export interface StdioServerConfig extends MCPServerConfig {
  readonly kind: 'stdio';
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Absolute. Defaults to the config's folder (above `.vscode` and the like), or to the current one for a command line. */
  readonly cwd: string;
  /** Whether the entry names its folder, which suggests that the server works on the files there. */
  readonly cwdIsExplicit: boolean;
}

export interface HTTPServerConfig extends MCPServerConfig {
  readonly kind: 'http';
  /** http or https, with no user, password or fragment. Its path and query may hold secrets. */
  readonly url: string;
  /** `auto` is Streamable HTTP, or the older HTTP+SSE if the server knows nothing else. */
  readonly transport: 'auto' | 'sse';
  /** Names are in lower case, and none is a header that the transport sets. */
  readonly headers: Readonly<Record<string, string>>;
  /** False if it is switched off, or if the entry has an Authorization header and says nothing of OAuth. */
  readonly oauth: UpstreamOAuthConfig | false;
  /** With `user`, each user signs in there for themselves. */
  readonly account: 'shared' | 'user';
}

export interface UpstreamOAuthConfig {
  readonly clientId: string | undefined;
  readonly clientSecret: string | undefined;
  readonly scopes: readonly string[] | undefined;
}

export interface OpenAPIServerConfig extends CommonServerConfig {
  readonly kind: 'openapi';
  /** An absolute path, or an http(s) URL with no user or password. Its query may hold secrets. */
  readonly spec: { readonly file: string } | { readonly url: string };
  /** An origin and a path, with no trailing slash. When absent, the document's server, if it is on the spec's origin. */
  readonly baseUrl: string | undefined;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  /** By the name of a security scheme in the document. */
  readonly credentials: ReadonlyMap<string, SchemeCredential>;
  /** When present, only the operations that match it become tools. */
  readonly include: OperationFilter | undefined;
  readonly exclude: OperationFilter | undefined;
  /** A longer answer is cut. */
  readonly maxAnswerBytes: number;
  /** How often a spec at a URL is asked for again. */
  readonly pollMs: number;
  readonly startupTimeoutMs: number;
  readonly secrets: readonly string[];
}

/** A key or a token, or the pair for HTTP Basic. */
export type SchemeCredential = string | { readonly username: string; readonly password: string };

/** Globs, of which there is at least one. An operation matches if any of them does. */
export interface OperationFilter {
  readonly tags: readonly string[];
  readonly paths: readonly string[];
  readonly operations: readonly string[];
}

export interface TunnelServerConfig extends CommonServerConfig {
  readonly kind: 'tunnel';
  /** Comes from the store, and tells the tunnel from a revoked one of its name. 0 while it has no credential. */
  readonly createdAt: number;
}

/** The built-in server of the `webhooks` key. The inbox is on exactly while this is served. */
export interface WebhooksServerConfig extends CommonServerConfig {
  readonly kind: 'webhooks';
  readonly settings: WebhooksConfig;
}

export interface AtcServerConfig extends CommonServerConfig {
  readonly kind: 'atc';
  /** Absolute. When absent, the socket is found as atc finds it. */
  readonly socket: string | undefined;
  /** Redirect host or agent token name, to the principal that the daemon sees. */
  readonly principals: ReadonlyMap<string, string>;
  readonly ownerReach: boolean;
}
