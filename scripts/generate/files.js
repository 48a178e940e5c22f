// This module lists the generated files. `npm run generate` writes them, and a test checks that none is stale.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createProgram } from '../../src/cli/program.ts';
import { describeCommands } from './command-reference.js';
import { describeKeys } from './config-reference.js';
import { buildJSONSchema } from './json-schema.js';

/** Returns each file's content by its path from the root of the repository. */
export function generateFiles(root) {
  const program = createProgram(() => () => {});
  return {
    'gatehouse.schema.json': `${JSON.stringify(buildJSONSchema(), null, 2)}\n`,
    'docs/reference/config.md': fillTemplate(root, 'config', describeKeys(program)),
    'docs/reference/commands.md': fillTemplate(root, 'commands', describeCommands(program)),
  };
}

/** A template holds a page's prose, and `{{name}}` where each generated part goes. */
function fillTemplate(root, page, parts) {
  const source = `scripts/generate/${page}.template.md`;
  let text = readFileSync(join(root, source), 'utf8').replaceAll('\r\n', '\n');
  for (const [name, part] of Object.entries(parts)) {
    if (!text.includes(`{{${name}}}`)) throw new Error(`${source} has no place for {{${name}}}.`);
    text = text.replace(`{{${name}}}`, () => part);
  }
  return `<!-- "npm run generate" writes this page from the source code and ${source}. Edit those. -->\n\n${text}`;
}
