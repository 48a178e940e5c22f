// The interface that every kind of upstream implements, and the calls, lists and failures that pass through it.
import type { MirroredParam } from '../mcp/mirrored-headers.js';
import type { Family } from '../mcp/protocol.js';
import type { RawJSON, ReadonlyMembers } from '../mcp/raw-json.js';
import type { Answer, ClientProfile, MCPRequest } from '../mcp/request.js';
import type { Clock } from '../platform/clock.js';
import type { Output } from '../platform/output.js';
import type { DeclaredRoles } from './declared-roles.js';
import type { UserAccounts } from './user-accounts.js';

/** Anything that offers tools, prompts or resources. It starts connecting when it is made, and keeps itself connected. */
export interface Upstream {
  /** The code that starts the tool error for a call that needs a missing feature. */
  readonly outdatedCode: string;
  /** Consent never preselects it, and "Read on all" leaves it out. */
  readonly isOptIn?: boolean;
  /** Its results hold only what the dashboard shows their user anyway, so a try-out does not mask them. */
  readonly returnsUsersOwnData?: boolean;
  /** It may relay calls to a server of its own, and so is told each caller's user, grant and protocol version. */
  readonly needsCallerDetails?: boolean;
  /** This is present if each user has their own account at the server. */
  readonly accounts?: UserAccounts;
  status(): UpstreamStatus;
  /** Returns the connection for a call, and waits for one that is being made. It is undefined while offline. */
  connect(requester: Requester): Connection | Promise<Connection | undefined>;
  /** Returns what the latest connection offered, even after it has ended. It is undefined before the first. */
  list(): Listing | undefined;
  /** Calls the listener after each change of `status()` or `list()`. */
  listen(listener: () => void): void;
  close(): Promise<void>;
  /** Ends its connections, calls in flight included, and makes them again without waiting for a backoff. */
  restart(): void;
  /** Why it last went down or failed to start, even if it has recovered since. */
  lastError(): Fault | undefined;
  /** Returns a child process's latest lines on stderr, oldest first and without the config's secrets. */
  recentStderr?(): readonly string[] | undefined;
  /** Says how a child process is confined, once that has been decided. */
  confinement?(): Confinement | undefined;
  /** Keeps the secret arguments of a call that is about to be sent out of what is logged and shown of it. */
  conceal?(secrets: readonly string[]): void;
  /** The lists of grants that have a connection of their own. For such a grant, its own replaces `list()`. */
  listByGrant?(): ReadonlyMap<string, Listing>;
  /** Brings a grant's list up to date, if it may be behind. */
  freshen?(family: Family, grantID: string): Promise<void> | undefined;
  /** Follows a resource, across reconnects. */
  subscribe?(requester: Requester, uri: string, listener: ResourceListener): Subscription;
  /** Frees whatever is held for a grant that has ended. */
  release?(grantID: string): void;
}

/** Whom a connection is wanted for, since a grant may have its own. */
export interface Requester {
  readonly grantID: string;
  /** This is absent outside a gateway, as under `gatehouse connect`. */
  readonly userID?: string;
  readonly client: ClientProfile;
}

/** Takes the params of `notifications/resources/updated`. */
export type ResourceListener = (params: ReadonlyMembers) => void;

export interface Subscription {
  /** Resolves to the upstream's answer to the subscription. */
  readonly accepted: Promise<Answer | TransportFailure>;
  stop(): void;
}

/** What every kind of upstream is given beside its own config. */
export interface UpstreamContext {
  readonly clock: Clock;
  readonly output: Output;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly maxMessageBytes: number;
  /** The most connections that one server may have, if each grant has its own. */
  readonly maxChildren: number;
}

export interface UpstreamStatus {
  /** An `idle` server was stopped on purpose, and starts again at the next call. */
  readonly state: 'starting' | 'ready' | 'idle' | 'offline';
  readonly needsSignIn?: boolean;
  /** Tells the operator why it is offline, or what limits it while ready, and how to fix that. */
  readonly cause?: string;
}

export interface Confinement {
  readonly level: 'strict' | 'default' | 'none';
  /** This is a whole sentence. Consent shows it, so it names no path. */
  readonly description: string;
  /** Tells the operator how to get a sandbox, where there is none. */
  readonly fix?: string;
}

export interface Fault {
  readonly at: number;
  readonly cause: string;
}

export interface Connection {
  readonly handshake: Handshake;
  /** Never rejects, and settles as `cancelled` as soon as the request is cancelled. */
  call(call: Call): Promise<Answer | TransportFailure>;
}

/** What one connection said that it can do. */
export interface Handshake {
  readonly protocolVersion: string;
  readonly features: readonly string[];
  readonly instructions?: string | undefined;
}

export interface Call {
  /** The own name of the tool or prompt, or the resource's URI. */
  readonly name: string;
  /** Its params name things as the upstream does, and hold the upstream's own `requestState`. */
  readonly request: MCPRequest;
  readonly grantID: string;
  readonly caller: Caller;
  /** This is absent outside a gateway, as under `gatehouse connect`. */
  readonly access?: Access;
  /** The parked call that this one continues. */
  readonly resumes?: string | undefined;
  readonly mirrored?: readonly MirroredParam[];
  /** A traced call has this, for an upstream that does not pass `_meta` on. */
  readonly traceparent?: string;
}

/** What a call's grant stands for, for an upstream that keeps data by user or can reach past the called tool. */
export interface Access {
  readonly userID: string;
  /** Whether the grant also covers another of this upstream's tools. */
  mayCall(ownName: string): boolean;
  /** Whether the grant covers a tool and no ask rule would hold its call. This is absent for an unknown grant. */
  mayCallUnasked?(ownName: string): boolean;
}

/** Who a call is made for. */
export type Caller =
  | {
      readonly kind: 'oauth';
      readonly clientID: string;
      /** The client's own claim. */
      readonly name: string;
      /** The host of an https redirect URI; undefined for an app on the user's device. */
      readonly redirectHost: string | undefined;
    }
  | { readonly kind: 'agent'; readonly name: string }
  /** The owner's own `gatehouse stdio`. */
  | {
      readonly kind: 'local';
      readonly name: string;
      /** The atc session that it runs in. It comes from the grant, and never from a request. */
      readonly parentSession: string | undefined;
    };

/** A call that got no usable answer, and may or may not have run. */
export interface TransportFailure {
  readonly kind: 'lost';
  readonly code: 'unavailable' | 'too_large' | 'bad_reply' | 'expired' | 'declined' | 'sign_in_required';
  /** The upstream turned it away unread, so it has certainly not run. */
  readonly unsent?: boolean;
  /** The HTTP status with which the upstream refused it. */
  readonly status?: number;
  /** The client sees this, so it holds no path, command or output of the server's. */
  readonly reason: string;
  /** This is present only if a resend cannot repeat an effect. The call path resends once, after its checks. */
  readonly resend?: { readonly call: Call; readonly needs: readonly string[] };
}

export function transportFailure(code: TransportFailure['code'], reason: string): TransportFailure {
  return { kind: 'lost', code, reason };
}

/** The failure of a call that has certainly not run. */
export function unsentFailure(reason: string): TransportFailure {
  return { kind: 'lost', code: 'unavailable', reason, unsent: true };
}

/** What an upstream offers. It is plain data, because it is stored and served while its upstream is offline. */
export interface Listing {
  readonly handshake: Handshake;
  /** Every tool, whatever the features. The catalog leaves out what the handshake does not support. */
  readonly tools: readonly UpstreamTool[];
  readonly prompts?: readonly RawJSON[];
  readonly resources?: readonly RawJSON[];
  readonly resourceTemplates?: readonly RawJSON[];
  /** Maps each role's name to globs over the tools' own names. */
  readonly roles: Readonly<Record<string, readonly string[]>>;
  /** What a tunnelled service said when it registered. Unlike `roles`, these are untrusted, and so are pinned. */
  readonly declaredRoles?: DeclaredRoles;
}

export interface UpstreamTool {
  /** The MCP tool definition, under its own name. */
  readonly definition: RawJSON;
  readonly needs: Needs;
}

/** The features that a tool depends on. The gate in the call path enforces them; an upstream only declares them. */
export interface Needs {
  /** The tool needs these to be listed or called at all. */
  readonly tool: readonly string[];
  /** It needs these too, for every caller but a local one. */
  readonly remoteCaller?: readonly string[];
  /** An argument needs its feature to be listed or sent. A call needs no feature for the argument's `idle` value. */
  readonly arguments?: readonly {
    readonly name: string;
    readonly feature: string;
    readonly idle?: string | number;
  }[];
  /** The tool needs these to declare its output schema. */
  readonly outputSchema?: readonly string[];
}

/** What replicas need to know of a connection. One that says none of it can be made anew by any of them. */
export interface PlacedConnection extends Connection {
  /** Its server is a process of this replica's, so a later round of a call has to come back here. */
  readonly isChild?: boolean;
  /** Tells it from its server's other connections, on whichever replica. */
  readonly id?: string | undefined;
  /** The replica that holds it, if that is another one. */
  readonly replica?: string;
  /** `secrets` are the arguments that such a replica has to keep out of its log. */
  call(call: Call, secrets?: readonly string[]): Promise<Answer | TransportFailure>;
}
