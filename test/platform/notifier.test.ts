import { expect, test } from 'vitest';
import { createNotifier } from '../../src/platform/notifier.js';
import { createTestClock } from '../harness/clock.js';
import { setupNotices } from '../harness/notices.js';

const link = 'https://mcp.example.com/asks/1';

function setup(url) {
  const warnings = [];
  const clock = createTestClock();
  return {
    warnings,
    clock,
    notify: createNotifier({ notify: url }, clock, { warn: (line) => warnings.push(line) }),
  };
}

test('a name cannot put markup, a mention, a link or a header in a notice', async () => {
  const { url, received } = await setupNotices();
  const title =
    '"<!channel> @here *x*\r\nX-Actions: [a](https://evil.example) {{.x}}\u202e" calls write_file.';

  setup(url.replace('//', '//me:p%40ss@')).notify({ event: 'ask', title, link });

  await expect.poll(() => received).toHaveLength(1);
  expect(received[0].text).toBe(
    `" channel here x X-Actions: a (https evil·example) ·x " calls write_file.\n${link}`,
  );
  expect(received[0].headers).toMatchObject({ 'x-click': link, authorization: `Basic ${btoa('me:p@ss')}` });
  expect(JSON.stringify(received[0].headers)).not.toMatch(/actions|evil/i);
});

test('a notice that is redirected or unanswered fails without its URL being logged', async () => {
  const moved = await setupNotices((response) => response.writeHead(307, { location: '/next' }).end());
  const silent = await setupNotices(() => {});
  const [first, second] = [setup(moved.url), setup(silent.url)];

  for (const { notify } of [first, second]) notify({ event: 'ask', title: 'x', link });
  await expect.poll(() => first.warnings.length + silent.received.length).toBe(2);
  second.clock.advance(10_000);

  await expect
    .poll(() => second.warnings)
    .toStrictEqual(['a notice did not reach the "notify" URL: it did not answer in time']);
  expect(first.warnings).toStrictEqual(['a notice did not reach the "notify" URL: it answered HTTP 307']);
  expect(moved.received).toHaveLength(1);
});

test('the rate limit on notices applies to each event alone', async () => {
  const { url, received } = await setupNotices();
  const { notify, warnings, clock } = setup(url);

  for (const event of [...Array(50).fill('ask'), 'pin']) notify({ event, title: 'x', link });
  await expect.poll(() => received).toHaveLength(11);
  expect([warnings.length, received.filter(({ event }) => event === 'pin').length]).toStrictEqual([1, 1]);
  clock.advance(60_001);
  notify({ event: 'ask', title: 'x', link });

  await expect.poll(() => received).toHaveLength(12);
});

test('a notice has the message that Discord requires, and may ping nobody', async () => {
  const { url, received } = await setupNotices();

  setup(url).notify({ event: 'ask', title: '@everyone <@&12> calls mcp__db__drop.', link });

  await expect.poll(() => received).toHaveLength(1);
  expect(received[0]).toMatchObject({
    content: `everyone 12 calls mcp\\_\\_db\\_\\_drop.\n<${link}>`,
    allowed_mentions: { parse: [] },
  });
});
