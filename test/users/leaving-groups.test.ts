import { expect, test } from 'vitest';
import { setupAuth } from '../auth/setup-auth.js';
import { ADA, setupSSO } from '../auth/sso/setup-sso.js';
import { createClient } from '../harness/mcp.js';
import { signInOwner } from '../harness/owner.js';
import { manage } from './setup-team.js';

async function setup({ own = ['fx/echo', 'fx/write'], group = ['fx/echo'], config = {} } = {}) {
  const gateway = await setupAuth(config);
  const team = manage(gateway);
  await team.setGroupCeiling('eng', ...group);
  await team.add('alice', { ceiling: own, group: ['eng'] });
  async function post(path, fields) {
    const owner = await signInOwner(gateway);
    return (await owner.follow(await owner.post(`/dashboard/${path}`, fields))).text;
  }
  return { team, post, alice: createClient(gateway, await team.token('alice')) };
}

test.each([
  ['set-groups --none', async ({ team }) => (await team.setGroups('alice')).stdout],
  ['a move to a group with no ceiling', async ({ team }) => (await team.setGroups('alice', 'ops')).stdout],
  ['groups set-ceiling --none', async ({ team }) => (await team.setGroupCeiling('eng')).stdout],
  ["the user's form", ({ post }) => post('users/alice', { groups: '', ceiling: 'fx/echo\nfx/write' })],
  ["the group's form", ({ post }) => post('groups', { group: 'eng', ceiling: '' })],
])('losing the last group ceiling by %s widens no member', async (_, remove) => {
  const world = await setup();
  const told = await remove(world);
  expect(await world.alice.listNames()).toStrictEqual(['fx_echo']);
  expect(told).toMatch(/own ceiling of alice lost fx\/write/);
});

test("a profile's restrictions are not lifted with the last group ceiling", async () => {
  const config = { profiles: { careful: { allow: ['fx/write'], ask: ['fx/echo'] } } };
  const { team, alice } = await setup({ own: ['fx/echo', '@careful'], config });
  await team.setGroups('alice');
  expect(await alice.listNames()).toStrictEqual([]);
});

test('a rule that an admin adds while taking a group away holds', async () => {
  const { post, alice } = await setup({ own: ['fx/write'] });
  await post('users/alice', { groups: '', ceiling: 'fx/write\nfx:read' });
  expect(await alice.listNames()).toStrictEqual(['fx_echo']);
});

test("a pattern that only looks covered by a group's does not outlast it", async () => {
  const { team, alice } = await setup({ own: ['fx/wr*'], group: ['fx/wr?'] });
  await team.setGroups('alice');
  expect(await alice.listNames()).toStrictEqual([]);
});

test('an admin whom the provider takes out of every group is not left with their own ceiling', async () => {
  const { gateway, signIn, user } = await setupSSO({ adminGroups: ['platform'] });
  const team = manage(gateway);
  await signIn({ ...ADA, groups: ['eng', 'platform'] });
  await team.setGroupCeiling('eng', 'files:read');
  await team.setCeiling('ada', '*');

  await signIn({ ...ADA, groups: [] });
  expect(await user('ada')).toMatchObject({ level: 'member', ceilings: [[]] });
});
