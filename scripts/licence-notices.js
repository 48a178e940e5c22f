import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;
const NOTICE = /^(licen[cs]e|notice|copying)/i;

/** A bundler plugin that writes the licence of every package with code in the bundle into one file. */
export function licenceNotices(fileName) {
  return {
    name: 'licence-notices',
    generateBundle(_options, bundle) {
      const modules = Object.values(bundle)
        .flatMap((chunk) => chunk.moduleIds ?? [])
        .flatMap((id) => this.getModuleInfo(id)?.meta.inlined ?? id);
      const folders = new Set(modules.flatMap((id) => PACKAGE_FOLDER.exec(id) ?? []));
      const notices = new Set([...folders].map(describePackage).sort());
      this.emitFile({ type: 'asset', fileName, source: [...notices].join(`\n${'-'.repeat(80)}\n\n`) });
    },
  };
}

function describePackage(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && NOTICE.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), 'utf8').trim());
  return `${[`${name} ${version} (${license})`, ...texts].join('\n\n')}\n`;
}
