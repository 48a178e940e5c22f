import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { createFolder } from './gateway.js';

/** The files of a self-signed certificate that lasts 90 days. */
export function createCertificate(name = 'mcp.example.com') {
  const dir = createFolder();
  const files = { cert: join(dir, 'cert.pem'), key: join(dir, 'key.pem') };
  const fixed = 'req -x509 -nodes -days 90 -subj /CN=test -newkey ec -pkeyopt ec_paramgen_curve:prime256v1';
  const own = ['-addext', `subjectAltName=DNS:${name}`, '-keyout', files.key, '-out', files.cert];
  execFileSync('openssl', [...fixed.split(' '), ...own], { stdio: 'ignore' });
  return files;
}
