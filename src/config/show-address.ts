import { hideSecrets } from '../platform/text.js';
import type { OpenAPIServerConfig } from './config.js';

export function maskQuery(url: string): string {
  return url.replace(/\?.*/, (query) => query.replace(/=[^&]+/g, '=***'));
}

export function showSpec({ spec, secrets }: OpenAPIServerConfig): string {
  return hideSecrets('file' in spec ? spec.file : maskQuery(spec.url), secrets);
}
