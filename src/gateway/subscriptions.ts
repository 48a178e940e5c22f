// Subscriptions to resources, which outlast an upstream's restarts.
import { type Grant, quotaKeyOf } from '../access/grants/grant.js';
import { ERROR } from '../mcp/protocol.js';
import { readString } from '../mcp/raw-json.js';
import { type Answer, type ClientProfile, EMPTY_RESULT, errorAnswer, failure } from '../mcp/request.js';
import { ByteReservation } from '../platform/byte-budget.js';
import { within } from '../platform/clock.js';
import type { ResourceListener, Subscription, Upstream } from '../upstreams/upstream.js';
import { findGranted } from './authorize.js';
import { exposeURI } from './catalog/exposed-uris.js';
import { toOwnURI } from './catalog/qualified-uri.js';
import { findResource } from './catalog/resource-lookup.js';
import type { GatewayContext } from './context.js';
import { waitForLists } from './list-refresh.js';
import { watchGrant } from './live-grant.js';
import { toResource } from './targets.js';

export type SubscribeResult = { readonly kind: 'following'; stop(): void } | Answer;

/** How long a subscription waits for its upstream's verdict before it is taken as accepted. */
const VERDICT_MS = 5000;
/** A subscription costs about this much memory beside its URI, of which it keeps a few copies. */
const SUBSCRIPTION_BYTES = 4096;

/** Follows a resource for a grant. It goes on across its upstream's restarts and across reloads. */
export async function subscribeToResource(
  context: GatewayContext,
  first: Grant,
  { uri, client }: { uri: string; client: ClientProfile },
  listener: ResourceListener,
): Promise<SubscribeResult> {
  const { catalog, clock } = context;
  let grant = first;
  const target = toResource(uri, { client });
  const find = () => findGranted(catalog, grant, target);
  if (!find()) await waitForLists(context, grant, target.family, find);
  const entry = find();
  if (!entry) return target.refuseAsUnknown();
  const listing = catalog.findServer(entry.server)?.listing;
  if (!listing?.handshake.features.includes('resources.subscribe')) {
    return errorAnswer(ERROR.invalidParams, "This resource's server does not announce updates.");
  }

  const reservation = new ByteReservation(context.subscriptions, quotaKeyOf(grant));
  if (!reservation.growTo(SUBSCRIPTION_BYTES + 2 * uri.length))
    return errorAnswer(
      ERROR.invalidParams,
      'Too many resources are followed at once. Unsubscribe from some.',
    );

  let current: { upstream: Upstream | undefined; subscription: Subscription | undefined } | undefined;
  function relay(server: string, params: Parameters<ResourceListener>[0]): void {
    const reached = catalog.serversOf(grant);
    const own = readString(params.get('uri')) ?? '';
    const exposed = own === toOwnURI(server, uri) ? uri : exposeURI(reached, server, own, grant);
    // The update may name something inside the resource, which the grant need not cover.
    if (findResource(reached, exposed, grant)?.server !== server) return;
    listener(exposed === own ? params : new Map(params).set('uri', JSON.stringify(exposed)));
  }
  function attach(): void {
    const found = find();
    const upstream = found?.source.upstream;
    if (current && upstream === current.upstream) return;
    current?.subscription?.stop();
    const subscription = found?.source.upstream.subscribe?.(
      { grantID: grant.id, userID: grant.userID, client },
      toOwnURI(found.server, uri),
      (params) => relay(found.server, params),
    );
    current = { upstream, subscription };
  }
  attach();
  const stopWatching = catalog.watch(attach);
  const stopWatchingGrant = watchGrant(context.store, grant, (edited) => {
    grant = edited;
    attach();
  });
  const stop = (): void => {
    reservation.release();
    stopWatching();
    stopWatchingGrant();
    current?.subscription?.stop();
  };

  const verdict =
    (await within(clock, VERDICT_MS, current?.subscription?.accepted ?? Promise.resolve(EMPTY_RESULT))) ??
    EMPTY_RESULT;
  if (verdict.kind !== 'error' && (verdict.kind !== 'lost' || verdict.unsent))
    return { kind: 'following', stop };
  stop();
  return verdict.kind === 'error'
    ? verdict
    : failure('resources/subscribe', verdict.code, `${verdict.reason}.`);
}
