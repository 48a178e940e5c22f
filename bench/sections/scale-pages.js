// The part of the scale section that reads: tools/list and the dashboard.
import { withConnection } from '../load/connection.js';
import { readText } from '../load/response-reader.js';
import { interleave, medianOf, ratioOf } from '../load/rounds.js';
import { atMost, formatFigure, formatNumber, ratioRow } from '../rows.js';

const WARM_UP_READS = 31;
/** A page that takes seconds is read fewer times. */
const WARM_UP_MS = 1000;
const TARGET = atMost(2);

/** Each page's path, and a text that it must hold, which may depend on the size. */
const PAGES = {
  Home: ['/dashboard/home', 'Client '],
  Waiting: ['/dashboard/waiting', 'Waiting'],
  Clients: ['/dashboard/clients', 'Client 1'],
  'one client': ['/dashboard/clients/grant-1', 'Client 1'],
  'AI agents': ['/dashboard/agents', 'everything'],
  'new agent token': ['/dashboard/agents/new', 'echo'],
  Servers: ['/dashboard/servers', 'echo'],
  'one server': ['/dashboard/servers?server=echo', 'tool49'],
  'one tool': ['/dashboard/servers?server=echo&tool=tool49', 'tool49'],
  Activity: ['/dashboard/activity', 'Client '],
  'Activity, 30 days': ['/dashboard/activity?period=month', ({ entries }) => `>${formatNumber(entries)}<`],
  'Activity, one server': ['/dashboard/activity?server=echo&period=month', 'Client '],
  'Activity, one client': ['/dashboard/activity?client=grant-1', 'Client 1'],
  'Activity, failures': ['/dashboard/activity?outcome=any-failure&period=month', 'failed most'],
  'Activity, no match': ['/dashboard/activity?outcome=timeout', 'Activity'],
  Account: ['/dashboard/account', 'Account'],
};

/** `setups` is the gateway at scale and then the small one. */
export async function measureReads(setups) {
  const rows = [];
  async function compare(name, read) {
    async function measure(setup) {
      const { ms, parts } = await withConnection(setup.target, (connection) => read(setup, connection));
      return { ms, bytes: parts.reduce((sum, part) => sum + part.length, 0) };
    }
    const until = performance.now() + WARM_UP_MS;
    let reads = 0;
    for (; reads < WARM_UP_READS && performance.now() < until; reads++) await interleave(setups, 1, measure);
    rows.push(toRow(name, await interleave(setups, reads, measure)));
  }

  for (const [index, { era }] of setups[0].cases.entries()) {
    await compare(`tools/list of one server, ${era} client`, ({ cases, size }, connection) =>
      cases[index].clients[0].listTools(connection, size.toolsPerServer),
    );
  }
  await compare('tools/list of every server', ({ agent, size }, connection) =>
    agent.listTools(connection, size.servers * size.toolsPerServer),
  );
  for (const [name, page] of Object.entries(PAGES))
    await compare(`dashboard, ${name}`, (setup, connection) => getPage(setup, connection, page));
  return rows;
}

async function getPage({ target, owner, size }, connection, [path, text]) {
  const expected = typeof text === 'function' ? text(size) : text;
  const response = await connection.send(
    `GET ${path} HTTP/1.1\r\nhost: ${owner.host}\r\ncookie: ${owner.cookie}\r\ngatehouse-key: ${owner.key}\r\n\r\n`,
  );
  if (response.status !== 200 || !readText(response).includes(expected))
    throw new Error(`${target.name} answered ${path} with ${response.status}, or without "${expected}"`);
  return response;
}

/** An answer that is longer at scale may take as much longer. */
function toRow(name, [large, small]) {
  const describe = (result) =>
    `${formatFigure(result, 'ms')} for ${formatNumber(medianOf(result, 'bytes') / 1000)} kB`;
  const ratio = ratioOf(large, small, 'ms') / Math.max(1, ratioOf(large, small, 'bytes'));
  return ratioRow(`At scale: ${name}`, `${describe(large)}; small ${describe(small)}`, ratio, TARGET);
}
