import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SQLITE_PACKAGE } from '../../scripts/sqlite-package.js';
import { fixture, ROOT, setupFolder, setupGateway } from '../harness/gateway.js';
import { signIn } from '../harness/oauth.js';

/** Notes the URL of each loaded module, and the path of each source that the bundler marked in it. */
const HOOKS = `import { appendFileSync } from 'node:fs';
export async function load(url, context, next) {
  const loaded = await next(url, context);
  const bundled = String(loaded.source).match(/^\\/\\/ \\S+$/gm) ?? [];
  appendFileSync('loaded.txt', [url, ...bundled, ''].join('\\n'));
  return loaded;
}`;
/** SQLite is required, which those hooks do not see. */
const WATCH = `import { appendFileSync } from 'node:fs';
import { register } from 'node:module';
register('./hooks.mjs', import.meta.url);
const { dlopen } = process;
process.dlopen = (...args) => (appendFileSync('loaded.txt', args[1] + '\\n'), dlopen(...args));`;

/** Returns a function that gives the packages loaded since it was last called. */
function watchLoads({ dir, env }) {
  writeFileSync(join(dir, 'hooks.mjs'), HOOKS);
  writeFileSync(join(dir, 'watch.mjs'), WATCH);
  env.NODE_OPTIONS = '--import ./watch.mjs';
  return () => {
    const log = readFileSync(join(dir, 'loaded.txt'), 'utf8');
    writeFileSync(join(dir, 'loaded.txt'), '');
    return [...new Set(log.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g))];
  };
}

test.for(['--help', 'check'])('%s loads neither the database nor better-auth', async (command) => {
  const folder = setupFolder({ config: { mcpServers: { fx: fixture() } } });
  const takeLoaded = watchLoads(folder);

  expect((await folder.run(command)).code).toBe(0);
  const loaded = takeLoaded();
  expect(loaded).toContain('commander');
  expect(loaded.filter((name) => /better-|kysely/.test(name))).toStrictEqual([]);
});

test('serve loads heavy libraries only when they are needed', async () => {
  const gateway = await setupGateway();
  await gateway.stop();
  const takeLoaded = watchLoads(gateway);
  await gateway.start();
  await gateway.settled();

  const loaded = takeLoaded();
  expect(loaded).toEqual(expect.arrayContaining([SQLITE_PACKAGE, 'kysely']));
  const heavy = /better-auth|undici|modelcontextprotocol|opentelemetry/;
  expect(loaded.filter((name) => heavy.test(name))).toStrictEqual([]);
  await signIn(gateway);
  expect(takeLoaded()).toContain('better-auth');
});

test('the bundle carries the licences of the packages in it', () => {
  const notices = readFileSync(join(ROOT, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const file of ['hono/LICENSE', '@hono/node-server/LICENSE'])
    expect(notices).toContain(readFileSync(join(ROOT, 'node_modules', file), 'utf8').trim());
});
