import { expect, test } from 'vitest';
import { setupPins, tool } from './setup-pins.js';

const version = (count, description) =>
  Array.from({ length: count }, (_, n) => tool(`t${n}`, { description }));

test('a server that keeps changing a long list is read ever less often', async () => {
  const { gateway, owner } = await setupPins([], { pin: 'off' });
  const shown = async () => (await owner.listTools())[1]?.description;
  for (const description of ['one', 'two']) {
    await owner.setTools(version(1000, description));
    await expect.poll(shown).toBe(description);
  }
  const readings = gateway.received('tools/list').length;

  for (const description of ['three', 'four', 'five']) {
    await owner.setTools(version(1000, description));
    expect(await shown()).toBe('two');
  }

  gateway.clock.advance(60_000);
  await expect.poll(shown).toBe('five');
  expect(gateway.received('tools/list')).toHaveLength(readings + 1);
});

test('a flood of changes is summarised in the audit trail without losing any', async () => {
  const { gateway, owner, store, changes } = await setupPins(version(300, 'one'));
  const details = async () =>
    (await store.db.selectFrom('auditEntries').select('detail').where('kind', '=', 'pin').execute()).map(
      ({ detail }) => detail,
    );

  for (const description of ['two', 'three']) {
    await owner.setTools(version(300, description));
    const showing = async () =>
      (await changes()).filter(({ diff }) => JSON.stringify(diff).includes(description));
    await expect.poll(showing).toHaveLength(300);
  }

  await expect.poll(details).toHaveLength(102);
  gateway.clock.advance(600_000);
  await expect
    .poll(async () => (await details()).filter((detail) => detail.includes('too many')).sort())
    .toStrictEqual([200, 300].map((count) => `${count} more definitions, too many to report one by one`));
});
