// Starts the kind of upstream that a server entry names.

import type { ServerConfigs, UpstreamKinds } from '../../features/feature.js';
import { startAtcUpstream } from '../../upstreams/atc/atc-upstream.js';
import { startHTTPUpstream } from '../../upstreams/http/http-upstream.js';
import type { OAuthContext } from '../../upstreams/http/oauth/context.js';
import { createAPICredentials, createCredentials } from '../../upstreams/http/oauth/credentials.js';
import { startOpenAPIUpstream } from '../../upstreams/openapi/openapi-upstream.js';
import type { StdioContext } from '../../upstreams/stdio/child-process.js';
import { startStdioUpstream } from '../../upstreams/stdio/stdio-upstream.js';
import type { Upstream, UpstreamContext } from '../../upstreams/upstream.js';

/** Every kind but those that features add, so that a new kind does not compile until it is listed. */
type BuiltInKinds = Required<Omit<UpstreamKinds, 'tunnel' | 'webhooks'>>;

export function listBuiltInKinds(
  services: OAuthContext,
  local: Pick<StdioContext, 'dataDir' | 'sandbox'>,
): BuiltInKinds {
  return {
    stdio: (config, context) => startStdioUpstream(config, { ...context, ...local }),
    http: (config, context) =>
      startHTTPUpstream(config, context, config.oauth ? createCredentials(config, services) : undefined),
    atc: startAtcUpstream,
    openapi: (config, context) =>
      startOpenAPIUpstream(config, context, createAPICredentials(config, services)),
  };
}

export function startUpstream<Kind extends keyof ServerConfigs>(
  kinds: UpstreamKinds,
  config: ServerConfigs[Kind] & { readonly kind: Kind },
  context: UpstreamContext,
): Upstream {
  const start = kinds[config.kind as Kind];
  if (!start) throw new Error(`no feature provides the kind of upstream "${config.kind}"`);
  return start(config, context);
}
