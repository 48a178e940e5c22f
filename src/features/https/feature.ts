// The HTTPS feature serves the public URL over TLS, on a port of its own beside the plain one.
import type { Feature, FeatureContext } from '../feature.js';

export async function startHTTPS(context: FeatureContext): Promise<Feature> {
  const { tls } = context.config;
  return tls ? (await import('./tls-server.js')).startTLSServer(tls, context) : {};
}
