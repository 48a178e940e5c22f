// What a feature can contribute to a gateway. app/features.ts lists the features.

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Profiles } from '../access/grants/rules.js';
import type { OnWritten } from '../audit/audit-trail.js';
import type { Services } from '../auth/services.js';
import type { Config, ServerConfig, ServerEntry } from '../config/config.js';
import type { CallTracer } from '../gateway/call-tracer.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { Gateway } from '../gateway/gateway.js';
import type { Listener, Router } from '../http/listener.js';
import type { Listing, Upstream, UpstreamContext } from '../upstreams/upstream.js';
import type { FeaturePages } from '../web/app.js';

/** A started feature. Every member is optional, and they are listed in the order in which a gateway uses them. */
export interface Feature {
  /** The ports that it listens on. */
  readonly ports?: readonly number[];

  readonly upstreamKinds?: UpstreamKinds;
  /** Runs once, before the first server starts. */
  attach?(servers: RunningServers): Promise<void>;
  /** Sees the servers before each change is applied, and returns those that are to run. */
  selectServers?(entries: readonly ServerEntry[]): Promise<readonly ServerEntry[]> | readonly ServerEntry[];
  /** Runs whenever the profiles may have changed. */
  onProfiles?(): void;

  /** Routes on Node's own request and response, by path. A path that ends in "/" covers everything below it. */
  readonly routes?: Readonly<Record<string, RawRoute>>;
  readonly pages?: FeaturePages;
  wrapRouter?(router: Router): Router;
  wrapGateway?(gateway: Gateway): Gateway;
  readonly tracer?: CallTracer;
  readonly onAudited?: OnWritten;

  /** A line for the start-up message. */
  readonly notice?: string;
  /** Runs when the gateway has begun to answer requests. */
  onServing?(catalog: Catalog): void;

  /** Runs when a shutdown begins, to end whatever would keep a call in flight. */
  drain?(): Promise<void> | undefined;
  /** Runs after the last change to the servers, and before their upstreams close. */
  detach?(): Promise<void> | void;
}

/** What a feature starts with. */
export interface FeatureContext {
  readonly config: Config;
  readonly services: Services;
  readonly listener: Pick<Listener, 'addTLSServer'>;
  /** The ports of the gateway and of its features. The list is complete once every feature has started. */
  listOwnPorts(): readonly number[];
  /** Adds a step that runs once the servers have closed, or if the start fails. */
  onStop(step: () => unknown): void;
}

/** `hint` tells the operator of a fault, and limits how often. */
export type RawRoute = (
  request: IncomingMessage,
  response: ServerResponse,
  hint: (message: string) => void,
) => void;

/** The running servers, as a feature that adds servers sees them. */
export interface RunningServers {
  readonly profiles: Profiles;
  findUpstream(name: string): Upstream | undefined;
  /** A server's last known lists, which may be from an earlier run. */
  findListing(name: string): Listing | undefined;
  /** Waits for the changes that are queued, runs `prepare`, and then selects and applies the servers again. */
  reconcile(prepare: () => Promise<void>): Promise<void>;
  /** Resolves when the changes that are queued now have been applied. */
  idle(): Promise<unknown>;
}

export type ServerConfigs = { readonly [Entry in ServerConfig as Entry['kind']]: Entry };

/** How to start an upstream, by the kind of its entry. */
export type UpstreamKinds = {
  readonly [Kind in keyof ServerConfigs]?: (
    config: ServerConfigs[Kind],
    context: UpstreamContext,
  ) => Upstream;
};
