// Starts the kind of upstream that a server entry names.
import { match } from 'ts-pattern';
import type { Sharing } from '../../cluster/start-cluster.js';
import type { Config, ServerConfig } from '../../config/config.js';
import { TunnelUpstream } from '../../features/tunnel/tunnel-upstream.js';
import { startAtcUpstream } from '../../upstreams/atc/atc-upstream.js';
import { startHTTPUpstream } from '../../upstreams/http/http-upstream.js';
import type { OAuthContext } from '../../upstreams/http/oauth/context.js';
import { createCredentials } from '../../upstreams/http/oauth/credentials.js';
import { startOpenAPIUpstream } from '../../upstreams/openapi/openapi-upstream.js';
import { startStdioUpstream } from '../../upstreams/stdio/stdio-upstream.js';
import type { Upstream, UpstreamContext } from '../../upstreams/upstream.js';

/** The one place that knows every kind of upstream but the inbox's, which is loaded on demand. */
export function startUpstream(
  config: Exclude<ServerConfig, { kind: 'webhooks' }>,
  context: UpstreamContext,
  services: OAuthContext & { readonly config?: Pick<Config, 'dataDir'> },
  sharing?: Sharing,
): Upstream {
  return match(config)
    .with({ kind: 'stdio' }, (stdio) =>
      startStdioUpstream(stdio, { ...context, dataDir: services.config?.dataDir }),
    )
    .with({ kind: 'http' }, (http) =>
      startHTTPUpstream(http, context, http.oauth ? createCredentials(http, services) : undefined),
    )
    .with({ kind: 'atc' }, (atc) => startAtcUpstream(atc, context))
    .with({ kind: 'openapi' }, (openapi) => startOpenAPIUpstream(openapi, context))
    .with(
      { kind: 'tunnel' },
      (tunnel) => sharing?.startTunnel(tunnel, context) ?? new TunnelUpstream(tunnel, context),
    )
    .exhaustive();
}
