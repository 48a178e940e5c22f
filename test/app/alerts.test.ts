import { expect, test } from 'vitest';
import { setupPins, tool } from '../gateway/pins/setup-pins.js';
import { fixture, setupClockedGateway } from '../harness/gateway.js';
import { setupNotices } from '../harness/notices.js';

test('the owner is told of a held tool', async () => {
  const { url, received } = await setupNotices();
  const { gateway, owner } = await setupPins([], { pin: 'hold' }, { top: { notify: url } });

  await owner.setTools([tool('fresh')]);

  await expect
    .poll(() => received)
    .toMatchObject([
      {
        event: 'pin',
        title: expect.stringContaining('"fresh"'),
        link: `${gateway.origin}/dashboard/waiting`,
      },
    ]);
});

test('the owner is told of a server that stays down, after a while and once', async () => {
  const { url, received } = await setupNotices();
  const mcpServers = { down: { command: './missing' }, off: { disabled: true } };
  const gateway = await setupClockedGateway({ config: { mcpServers, notify: url } });
  const titles = () => received.map(({ title }) => title);

  gateway.clock.advance(240_000);
  gateway.writeConfig({ mcpServers: { ...mcpServers, later: { command: './missing' } }, notify: url });
  await expect.poll(() => gateway.stdout).toContain('"later" was started');
  expect(received).toStrictEqual([]);
  gateway.clock.advance(61_000);
  await expect
    .poll(() => received)
    .toMatchObject([{ event: 'server-down', link: `${gateway.origin}/dashboard/servers` }]);
  gateway.clock.advance(301_000);

  await expect
    .poll(titles)
    .toStrictEqual(['down', 'later'].map((name) => `Server "${name}" has been down for 5 minutes`));
});

test('the owner is told of a tool whose name another server holds', async () => {
  const { url, received } = await setupNotices();
  const server = fixture({ tools: ['echo'] }, { prefix: '' });

  await setupClockedGateway({ config: { mcpServers: { one: server, two: server }, notify: url } });

  await expect
    .poll(() => received)
    .toMatchObject([{ event: 'withheld', title: expect.stringContaining('"echo"') }]);
});
