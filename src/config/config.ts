// These types describe a config after it has been read. Most of their members come from the keys that schema/
// declares. The members that are written out here are those that a reader resolves or adds.

import type { ValuesOf } from './schema/keys.js';
import type { Limits } from './schema/limits.js';
import type { PolicyRule } from './schema/policy.js';
import type { COMMON, LIFE_CYCLE } from './schema/server.js';
import type { ATC, HTTP, OPENAPI, STDIO } from './schema/server-types.js';
import type { AUDIT, SETTINGS } from './schema/top-level.js';
import type { WebhooksConfig } from './schema/webhooks.js';
import type { FindSecret } from './secret-references.js';
import type { ServerSecrets } from './secrets.js';
import type { SSOConfig } from './sso.js';
import type { TLSConfig } from './tls.js';

export interface Settings extends ValuesOf<typeof SETTINGS> {
  /** The path is absolute. */
  readonly dataDir: string;
  readonly trustedProxies: readonly string[];
  readonly tls: TLSConfig | undefined;
}

/** A Config holds everything that the flags, the environment and the file say, checked and with defaults applied. */
export interface Config extends Settings {
  /** The path is absolute, whether or not a file is there. */
  readonly path: string;
  readonly exists: boolean;
  /** GATEHOUSE_DATABASE_URL puts the store in PostgreSQL. It is a credential, and is never shown. */
  readonly databaseUrl: string | undefined;
  readonly audit: ValuesOf<typeof AUDIT>;
  /** Notices are posted to this URL. It is a credential, and is never shown. */
  readonly notify: string | undefined;
  readonly sso: SSOConfig | undefined;
  /** This says why `sso` is off although the file has it. It is among the warnings too. */
  readonly ssoFault: string | undefined;
  /** A setting or `notify` needs a value that this process lacks, and has its default. That stops only `serve`. */
  readonly serveFault: string | undefined;
  /** This maps the name of each secret that a secret manager gives to its command, as written. */
  readonly secretCommands: ReadonlyMap<string, readonly string[]>;
  /** This maps the name in each `${secret:NAME}` to the places where it is written. */
  readonly secretUses: ReadonlyMap<string, readonly string[]>;
  /** These are the values of every `${secret:NAME}` and `${file:PATH}` that has been read. */
  readonly secretValues: readonly string[];
  readonly limits: Limits;
  /** The servers are in the file's order. */
  readonly servers: readonly ServerEntry[];
  /** A faulty profile is not among these. */
  readonly profiles: ReadonlyMap<string, ProfileConfig>;
  /** These say what is wrong with the others. They are among the warnings too. */
  readonly profileFaults: readonly string[];
  /** There are no targets if the file's servers are not served, or there is no file. */
  readonly targets: EntryTargets | undefined;
  /** The command line after `--` replaces the file's servers. */
  readonly commandLine: readonly string[] | undefined;
  readonly warnings: readonly string[];
  /** This maps the config, its env files and the files of `${file:PATH}` to the fingerprints that they had when they were read. */
  readonly files: ReadonlyMap<string, string>;
  /** Reads the file again, with the same flags and environment. Throws an OperatorError if it is faulty, gone or blank. */
  reload(): Config;
  /** Reads the same save with these secrets. A config that is loaded or reloaded has stand-ins for them. */
  withSecrets(find: FindSecret): Config;
}

export interface ProfileConfig {
  readonly allow: readonly string[];
  readonly ask: readonly string[];
  readonly policy: readonly PolicyRule[];
  /** Until a saved file is stable, the versions that it replaced apply beside it. */
  readonly formers?: readonly ProfileConfig[];
}

/** A target is what an entry runs or calls. A server is recognised by its target when its name changes. */
export interface EntryTargets {
  /** This names the file, and the Claude Code project that is in force. Equal sources list the same servers. */
  readonly source: string;
  /** Targets are kept as written, so that processes with different variables agree. They may hold secrets. */
  readonly byName: ReadonlyMap<string, string>;
}

export type ServerEntry = ServerConfig | InactiveServer;

export type ServerConfig =
  | StdioServerConfig
  | HTTPServerConfig
  | AtcServerConfig
  | OpenAPIServerConfig
  | TunnelServerConfig
  | WebhooksServerConfig;

/** An inactive server is configured but not started, because it is switched off or faulty. */
export interface InactiveServer {
  readonly kind: 'disabled' | 'broken';
  readonly name: string;
  /** For a broken entry, this gives the file, the place and the fix. */
  readonly cause: string;
  /** The entry is broken by a missing secret, so its server must not go on with the old one. */
  readonly lacksSecret?: true;
  /** This is set on a disabled entry of that type. */
  readonly isTunnel?: true;
}

export interface CommonServerConfig extends Partial<ServerSecrets>, Omit<ValuesOf<typeof COMMON>, 'roles'> {
  readonly name: string;
  readonly prefix: string;
  /** These come from the store. A restriction that uses the names that clients saw under one of them still applies. */
  readonly formerPrefixes?: readonly string[];
  /** Until a saved file is stable, the lists that `policy` replaced apply beside it. */
  readonly formerPolicies?: readonly (readonly PolicyRule[])[];
  /** This is a digest of the entry as written, so only an edit changes it. A server with no entry has none. */
  readonly entryDigest?: string;
  /** The server's entry is missing from a save that may be unfinished. */
  readonly isLeaving?: true;
  /** This maps each role to its globs over tools' own names. */
  readonly roles: ReadonlyMap<string, readonly string[]>;
  /** This maps a role that is written as an object to its globs over prompts' names, and over URIs and templates. */
  readonly itemRoles: ReadonlyMap<string, Readonly<Record<'prompts' | 'resources', readonly string[]>>>;
}

export interface MCPServerConfig extends CommonServerConfig, ValuesOf<typeof LIFE_CYCLE> {
  readonly secrets: ServerSecrets['secrets'];
  readonly ownSecrets: ServerSecrets['ownSecrets'];
}

export interface StdioServerConfig
  extends MCPServerConfig,
    Omit<ValuesOf<typeof STDIO>, 'env' | 'envFile' | 'sandbox'> {
  readonly kind: 'stdio';
  readonly command: string;
  /** This includes the variables of `envFile`. */
  readonly env: Readonly<Record<string, string>>;
  /** The path is absolute. It defaults to the project folder, or to the current one for a command line. */
  readonly cwd: string;
  /** An entry that names its folder suggests that the server works on the files there. */
  readonly cwdIsExplicit: boolean;
  /** An entry that says nothing gets the default sandbox, where there is one. */
  readonly sandbox: SandboxConfig | false | undefined;
}

/** These are the rules of a strict sandbox. Paths are absolute, and hosts are as they were written. */
export interface SandboxConfig {
  readonly read: readonly string[];
  readonly write: readonly string[];
  readonly denyRead: readonly string[];
  readonly denyWrite: readonly string[];
  readonly network: boolean | readonly string[];
  readonly denyHosts: readonly string[];
}

export interface HTTPServerConfig extends MCPServerConfig, Omit<ValuesOf<typeof HTTP>, 'headers' | 'oauth'> {
  readonly kind: 'http';
  /** The URL has no user, password or fragment. Its path and query may hold secrets. */
  readonly url: string;
  /** `auto` is Streamable HTTP, or the older HTTP+SSE if the server knows nothing else. */
  readonly transport: 'auto' | 'sse';
  /** Names are in lower case, and none is a header that the transport sets. */
  readonly headers: Readonly<Record<string, string>>;
  readonly oauth: UpstreamOAuthConfig | false;
}

export interface UpstreamOAuthConfig
  extends Readonly<Omit<NonNullable<ValuesOf<typeof HTTP>['oauth']>, 'enabled' | `${string}Params`>> {
  readonly clientId: string | undefined;
  readonly clientSecret: string | undefined;
  readonly scopes: readonly string[] | undefined;
  readonly authorizationParams: Readonly<Record<string, string>> | undefined;
  readonly tokenParams: Readonly<Record<string, string>> | undefined;
}

export interface OpenAPIServerConfig
  extends CommonServerConfig,
    Omit<ValuesOf<typeof OPENAPI>, 'spec' | 'headers' | 'oauth'> {
  readonly kind: 'openapi';
  readonly oauth: UpstreamOAuthConfig | false;
  /** The document is at an absolute path, or at a URL with no user or password. A query may hold secrets. */
  readonly spec: { readonly file: string } | { readonly url: string };
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly credentials: ReadonlyMap<string, SchemeCredential>;
  readonly include: OperationFilter | undefined;
  readonly exclude: OperationFilter | undefined;
  readonly startupTimeoutMs: number;
  readonly secrets: ServerSecrets['secrets'];
  readonly ownSecrets: ServerSecrets['ownSecrets'];
}

/** A credential is a key or a token, or the pair for HTTP Basic. */
export type SchemeCredential = string | { readonly username: string; readonly password: string };

/** A filter has at least one glob. An operation matches if any of them does. */
export interface OperationFilter {
  readonly tags: readonly string[];
  readonly paths: readonly string[];
  readonly operations: readonly string[];
}

export interface TunnelServerConfig extends CommonServerConfig {
  readonly kind: 'tunnel';
  /** This comes from the store, and tells the tunnel from a revoked one of its name. It is 0 while there is no token. */
  readonly createdAt: number;
}

/** The `webhooks` key adds this built-in server. The inbox is on exactly while it is served. */
export interface WebhooksServerConfig extends CommonServerConfig {
  readonly kind: 'webhooks';
  readonly settings: WebhooksConfig;
}

export interface AtcServerConfig extends CommonServerConfig, ValuesOf<typeof ATC> {
  readonly kind: 'atc';
}
