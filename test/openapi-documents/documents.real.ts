import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { load } from 'js-yaml';
import { afterAll, expect, test } from 'vitest';
import { setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { startAPI } from '../upstreams/openapi/call-setup.js';
import { DOCUMENTS } from './documents.js';
import { sample } from './sample.js';

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'];
const COLUMNS = ['Document', 'Format', 'Operations', 'Tools', 'Skipped', 'With $ref', 'Called', 'List, KiB'];
const rows = [];

afterAll(() => {
  const lines = [COLUMNS, COLUMNS.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n${lines.join('\n')}\n`);
});

test.for(DOCUMENTS)('$name: each operation is a sound tool, or has a reason', async (entry) => {
  const text = new TextDecoder().decode(readFileSync(entry.path));
  const isJSON = entry.path.endsWith('.json');
  const document = isJSON ? JSON.parse(text) : load(text);
  const operations = Object.values(document.paths).flatMap((item) =>
    METHODS.filter((method) => item[method]),
  );
  // The documents name real hosts, which `baseUrl` replaces.
  const api = await startAPI();
  const server = { type: 'openapi', spec: entry.path, baseUrl: `${api.origin}/base`, prefix: '' };
  const gateway = await setupGateway({ config: { mcpServers: { api: server } } });
  await gateway.settled();
  const client = createClient(gateway, await gateway.createToken(), { era: 'modern' });
  const tools = await listAll(client);

  const findings = JSON.parse((await gateway.run('doctor', '--json')).stdout);
  const troubles = findings.filter(({ id, level }) => /:api(:|$)/.test(id) && level !== 'ok');
  for (const { id, message } of troubles) console.log(`${entry.name} ${id}: ${message}`);
  expect(tools.length).toBe(operations.length - entry.skips);
  const skipped = troubles.filter(({ id }) => id.startsWith('skipped:')).flatMap(({ names }) => names);
  expect(skipped).toHaveLength(entry.skips);
  const faulty = /root-combinator|array-items|property-name|left-out|repaired|withheld/;
  expect(troubles.filter(({ id }) => faulty.test(id))).toEqual([]);

  const ajv = new Ajv2020({ strictTypes: false, strictTuples: false, validateFormats: false });
  for (const { name, inputSchema } of tools) {
    const args = sample(inputSchema);
    const validate = ajv.compile(inputSchema);
    const isValid = validate(args);
    if (!isValid)
      console.log(`${entry.name} ${name}: no sample was found: ${ajv.errorsText(validate.errors)}`);
    const before = api.seen.length;
    const { result } = await client.call(name, args);
    // What the schema takes must be sent, and nothing else.
    expect.soft(api.seen.length - before, `${name}: ${result.content[0]?.text}`).toBe(isValid ? 1 : 0);
  }
  expect(api.seen.filter(({ url }) => !url.startsWith('/base/') || /[{}]|%7B/.test(url))).toEqual([]);
  expect(api.seen.length).toBeGreaterThan(tools.length / 2);

  const format = `${document.swagger ? 'Swagger' : 'OpenAPI'} ${document.swagger ?? document.openapi}`;
  rows.push([
    `${entry.name} (${entry.from})`,
    `${format}, ${isJSON ? 'JSON' : 'YAML'}`,
    operations.length,
    tools.length,
    entry.skips,
    tools.filter(({ inputSchema }) => inputSchema.$defs).length,
    api.seen.length,
    Math.round(JSON.stringify(tools).length / 1024),
  ]);
});

async function listAll(client, cursor?: string) {
  const { tools, nextCursor } = (await client.request('tools/list', { cursor })).result;
  return nextCursor ? [...tools, ...(await listAll(client, nextCursor))] : tools;
}
