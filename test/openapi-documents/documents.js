import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const FOLDER = fileURLToPath(new URL('../../.cache/openapi-documents', import.meta.url));

/** `skips` is how many of its operations cannot be converted, each of which must come with a reason. */
export const DOCUMENTS = [
  { name: 'GitHub', from: '@octokit/openapi@24.0.0', file: 'generated/api.github.com.json' },
  { name: 'Netlify', from: '@netlify/open-api@2.63.1', file: 'dist/swagger.json' },
  { name: 'Directus', from: '@directus/specs@15.2.0', file: 'dist/openapi.json' },
  { name: 'rclone', from: 'rclone-openapi@1.75.0', file: 'openapi.yaml' },
  { name: 'Blockfrost', from: '@blockfrost/openapi@0.1.93', file: 'openapi.yaml' },
  { name: 'ShipEngine', from: 'shipengine-openapi@1.4.0', file: 'openapi.yaml' },
  { name: 'Dialogporten', from: '@digdir/dialogporten-schema@1.40.0', file: 'swagger.verified.json' },
  { name: 'ReadMe', from: '@readme/oas-examples@8.2.2', file: '3.1/yaml/readme.yaml' },
].map((document) => ({
  skips: 0,
  ...document,
  path: join(FOLDER, `${document.from}/${document.file}`.replaceAll('/', '+')),
}));

/** Takes the one file from each package. Nothing is installed, so none of their code runs. */
export function fetchDocuments() {
  mkdirSync(FOLDER, { recursive: true });
  for (const { from, file, path } of DOCUMENTS.filter(({ path }) => !existsSync(path))) {
    console.error(`Fetching ${from} into ${FOLDER}`);
    const cwd = mkdtempSync(join(FOLDER, 'unpack-'));
    try {
      const packed = execFileSync('npm', ['pack', from, '--json', '--ignore-scripts'], {
        cwd,
        encoding: 'utf8',
      });
      const [{ filename }] = Object.values(JSON.parse(packed));
      execFileSync('tar', ['-xzf', filename, `package/${file}`], { cwd });
      renameSync(join(cwd, 'package', file), path);
    } finally {
      rmSync(cwd, { recursive: true, force: true });
    }
  }
}
