// The interface of forwarding, which delivers stored events to handlers on local ports.
import type { UpgradeRoute } from '../../../platform/upgrade.js';

/** Who holds a URL's lease: `gatehouse forward` on some machine, or the gateway itself. */
export interface Attachment {
  readonly kind: 'command' | 'gateway';
  /** The local port that it delivers to. */
  readonly port: number;
  readonly since: number;
}

/** Times are ISO text here and below, since these are shown as they are. */
export interface Attempt {
  readonly id: string;
  /** The ordering key. It is the URL's id where the whole URL is one queue. */
  readonly sessionId: string;
  /** The event's type where one can be told, or else its method and path. */
  readonly event: string;
  readonly status: 'delivered' | 'failed';
  /** This is absent if the target did not answer. */
  readonly httpStatus?: number;
  readonly at: string;
}

/** An ordering key whose oldest event has failed, and whose later events wait behind it. */
export interface Hold {
  readonly channelId: string;
  readonly sessionId: string;
  readonly event: string;
  readonly eventId: string;
  readonly httpStatus?: number;
  readonly attempts: number;
  readonly lastError: string;
  /** The first failure. */
  readonly since: string;
}

export interface ForwarderStatus {
  readonly forwarding: boolean;
  readonly channelId: string;
  readonly target: string;
  /** This is absent while another forwarder holds the lease. */
  readonly listener?: { readonly expiresAt: string };
  /** Present while another forwarder holds the lease, and says so. */
  readonly standby?: string;
  readonly forwarded: number;
  readonly failed: number;
  readonly lastError?: string;
  /** The last ten, oldest first. */
  readonly recent: readonly Attempt[];
  readonly blocked: readonly Hold[];
}

interface StartOptions {
  readonly userID: string;
  /** The forwarder stops when this grant ends, or no longer covers `webhooks:forward`. */
  readonly grantID: string;
  readonly channelID: string;
  readonly port: number;
  /** Goes before each event's own path. `/`, the default, adds nothing. */
  readonly path?: string | undefined;
}

/** A request that cannot be met. Its message names the cause and the fix, and is fit for a tool's result. */
export class ForwardingRefusal extends Error {}

/** Delivery to local ports. Another user's URL or event looks like an unknown one. */
export interface Forwarding {
  /** Serves `/forward`. */
  readonly route: UpgradeRoute;
  /** Ends the connections to `/forward` if the config now restricts forwarding. */
  endRestricted(): void;
  /** Stops the forwarders whose grants the profiles no longer allow. */
  checkPermissions(): void;
  findAttachment(userID: string, channelID: string): Promise<Attachment | undefined>;
  /** Throws a ForwardingRefusal if `start` would refuse this user or target. Call it before creating a URL for the port. */
  checkTarget(userID: string, port: number, path?: string): Promise<void>;
  /**
   * Starts the gateway's own forwarder for a URL, or changes the target of the one that runs, whose counters
   * stay. A URL has at most one. Throws a ForwardingRefusal.
   */
  start(options: StartOptions): Promise<ForwarderStatus>;
  /** Lists the gateway's own forwarders that run for this user, oldest first. */
  list(userID: string): Promise<ForwarderStatus[]>;
  /** Resolves to undefined if none runs. */
  status(userID: string, channelID: string): Promise<ForwarderStatus | undefined>;
  /** Stops after the delivery in progress, and returns the last status, or undefined if none ran. */
  stop(userID: string, channelID: string): Promise<ForwarderStatus | undefined>;
  /** Lists the held keys, oldest first, whether or not a forwarder is attached. */
  listHolds(userID: string, channelID?: string): Promise<Hold[]>;
  /** Ends a pending event as skipped, so that those behind it flow. Throws a ForwardingRefusal. */
  skip(userID: string, eventID: string): Promise<void>;
  close(): Promise<void>;
}

/** The advice that both ends give for a token that will not do. */
export const MAKE_TOKEN = '"gatehouse tokens create NAME --allow webhooks:forward"';
