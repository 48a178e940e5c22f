import type { OpenAPIServerConfig } from '../../config/config.js';
import type { Upstream, UpstreamContext } from '../upstream.js';

export function startOpenAPIUpstream(config: OpenAPIServerConfig, _context: UpstreamContext): Upstream {
  throw new Error(`server "${config.name}": OpenAPI documents cannot be loaded yet`);
}
