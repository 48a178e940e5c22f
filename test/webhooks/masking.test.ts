import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { signInOwner } from '../harness/owner.js';
import { setupTools } from './setup-tools.js';

test('an event has only its credentials masked, with a note if a body was altered', async () => {
  const { gateway, agent, handler, post } = await setupTools();
  handler.answer = ({ body }) => [200, String(body)];
  const headers = { 'x-event-key': 'repo:push', 'x-auth-user': 'acme-corp', 'x-api-key': 'open-sesame' };
  async function exchange(body) {
    const event_id = await post('/', body, headers);
    await expect.poll(async () => (await agent.call('get_event', { event_id })).responseStatus).toBe(200);
    return agent.call('get_event', { event_id });
  }

  const plain = await exchange('repo:push acme-corp/shop');
  expect(plain).toMatchObject({
    requestHeaders: { ...headers, 'x-api-key': '***' },
    requestBody: 'repo:push acme-corp/shop',
    responseBody: 'repo:push acme-corp/shop',
  });
  expect(plain.note).toBeUndefined();
  const masked = await exchange('key open-sesame');
  expect(masked).toMatchObject({
    responseBody: 'key ***',
    note: expect.stringContaining('replaced with ***'),
  });
  const owner = await signInOwner(gateway);
  const saysSo = async ({ id }) =>
    (await owner.get(`/dashboard/webhooks/events/${id}`)).text.includes('replaced with ***');
  expect([await saysSo(plain), await saysSo(masked)]).toEqual([false, true]);

  handler.answer = ({ body }) => [200, gzipSync(body), { 'content-encoding': 'gzip' }];
  const compressed = await exchange('key open-sesame');
  expect(compressed.responseBody).toBe('key ***');
  expect((await owner.get(`/dashboard/webhooks/events/${compressed.id}/answer-body`)).text).toBe('key ***');
  handler.answer = ({ body }) => [200, gzipSync(body).subarray(0, -4), { 'content-encoding': 'gzip' }];
  expect((await exchange('key open-sesame')).responseBody).toContain('not shown');
});
