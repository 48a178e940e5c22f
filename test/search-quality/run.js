// Measures search_tools over GitHub's REST description, through the real `serve`. No request goes to GitHub.
// With --tuning it takes the requests that are for tuning, and shows what came first for each miss.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { installPackages } from '../../bench/targets/install-packages.js';

const MAIN = fileURLToPath(new URL('../../dist/main.js', import.meta.url));
const FOLDER = fileURLToPath(new URL('../../.cache/openapi', import.meta.url));
const TARGET = 0.85;

const { tuning } = parseArgs({ options: { tuning: { type: 'boolean' } } }).values;

/** The labels are of this version's operations. */
function installGitHubDocument() {
  installPackages(FOLDER, { '@octokit/openapi': '24.0.0' }, "GitHub's description was not installed.");
  return join(FOLDER, 'node_modules/@octokit/openapi/generated/api.github.com.json');
}

function readRequests(file) {
  const lines = readFileSync(new URL(file, import.meta.url), 'utf8').split('\n');
  return lines
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => {
      const [query, operations] = line.split(' | ');
      return { query, right: operations.split(' ').map((id) => `github_${id.replace('/', '_')}`) };
    });
}

async function awaitURL(child) {
  let url;
  for await (const line of createInterface({ input: child.stdout })) {
    url ??= /listening on (\S+)/.exec(line)?.[1];
    if (/"github" is ready|1 of 1 server ready/.test(line)) return `${url}/mcp`;
    if (/"github" is not ready/.test(line)) throw new Error(line);
  }
  throw new Error('the gateway ended before it was ready');
}

async function withGateway(document, use) {
  const dir = mkdtempSync(join(tmpdir(), 'gatehouse-search-'));
  const service = createServer((_, response) => response.writeHead(404).end()).listen(0, '127.0.0.1');
  await once(service, 'listening');
  const github = { type: 'openapi', spec: document, baseUrl: `http://127.0.0.1:${service.address().port}` };
  writeFileSync(join(dir, 'gatehouse.json'), JSON.stringify({ mcpServers: { github } }));
  const env = { PATH: process.env.PATH, HOME: dir, GATEHOUSE_DATA_DIR: join(dir, 'data') };
  const options = { cwd: dir, env, stdio: ['ignore', 'pipe', 'ignore'] };
  const child = spawn(process.execPath, [MAIN, 'serve', '--port', '0'], options);
  const exited = once(child, 'exit');
  try {
    const url = await awaitURL(child);
    const create = [MAIN, 'tokens', 'create', 'seeker', '--allow', '*', '--search'];
    const token = String(execFileSync(process.execPath, create, options)).trim();
    return await use(async (name, args) => {
      const response = await fetch(url, {
        method: 'POST',
        headers: {
          authorization: `Bearer ${token}`,
          'content-type': 'application/json',
          accept: 'application/json',
        },
        body: JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method: 'tools/call',
          params: { name, arguments: args },
        }),
      });
      const { result, error } = await response.json();
      if (error || result.isError) throw new Error(error?.message ?? result.content[0].text);
      return result;
    });
  } finally {
    child.kill();
    await exited;
    service.close();
    rmSync(dir, { recursive: true, force: true });
  }
}

async function measure(call) {
  console.log(/You may use (\d+ tools)/.exec((await call('how_it_works', {})).content[0].text)[1]);
  const outcomes = [];
  for (const { query, right } of readRequests(tuning ? 'tuning.txt' : 'measured.txt')) {
    // A label that names no tool would pass for a miss.
    for (const name of right) await call('describe_tool', { name });
    const startedAt = performance.now();
    const { tools } = (await call('search_tools', { query, limit: 50 })).structuredContent;
    const ms = performance.now() - startedAt;
    const place = tools.findIndex(({ name }) => right.includes(name)) + 1 || Infinity;
    outcomes.push({ place, ms });
    if (place <= 5) continue;
    if (tuning)
      console.log(
        `${query}: place ${place}, after ${tools
          .slice(0, 5)
          .map(({ name }) => name)
          .join(' ')}`,
      );
  }
  return outcomes;
}

const outcomes = await withGateway(installGitHubDocument(), measure);
const shareIn = (first) => outcomes.filter(({ place }) => place <= first).length / outcomes.length;
for (const first of [1, 5, 10]) {
  const share = shareIn(first);
  console.log(
    `in the first ${first}: ${Math.round(share * outcomes.length)} of ${outcomes.length}, ${(share * 100).toFixed(1)}%`,
  );
}
const [firstMs, ...later] = outcomes.map(({ ms }) => Math.round(ms));
console.log(
  `first search ${firstMs} ms, then a median of ${later.sort((a, b) => a - b)[later.length >> 1]} ms`,
);
if (shareIn(5) < TARGET) process.exitCode = 1;
