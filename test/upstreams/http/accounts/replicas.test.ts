import { expect, test } from 'vitest';
import { setupGateway } from '../../../harness/gateway.js';
import { createClient } from '../../../harness/mcp.js';
import { createReplicaEnv, POSTGRES_URL } from '../../../harness/postgres.js';
import { LINK_TOOL, linkIn, setupAccounts, TAKES_URLS, UNLINK_PATH } from './setup-accounts.js';

test.skipIf(!POSTGRES_URL)(
  'each step of a link, a refresh and an unlink may land on another replica',
  async () => {
    const env = createReplicaEnv();
    const settings = { publicUrl: 'https://gateway.example' };
    const {
      gateway: first,
      config,
      issuer,
      addUser,
    } = await setupAccounts({ env, settings, start: setupGateway });
    const second = await setupGateway({ config, env });
    const options = { era: 'modern', capabilities: TAKES_URLS };
    const { client: atFirst, token, browser } = await addUser('alice', options);
    const atSecond = createClient(second, token, options);
    const stream = await atSecond.listen();

    const { result } = await atFirst.call('notes_whoami');
    expect((await browser.get(result.inputRequests.gatehouse_link.params.url, second)).status).toBe(200);
    await browser.get(await browser.begin('ada', second), first);
    await expect.poll(stream.methods).toContain('notifications/tools/list_changed');
    const retry = {
      requestState: result.requestState,
      inputResponses: { gatehouse_link: { action: 'accept' } },
    };
    expect((await atSecond.request('tools/call', { name: 'notes_whoami', ...retry })).text).toContain(
      '"ada"',
    );
    expect(await atFirst.callText('notes_whoami')).toBe('ada');

    // The provider rotates refresh tokens, and ends the sign-in if one is used twice.
    await issuer.revoke('access');
    const calls = Array.from({ length: 12 }, (_, n) => (n % 2 ? atFirst : atSecond).callText('notes_whoami'));
    expect(new Set(await Promise.all(calls))).toStrictEqual(new Set(['ada']));
    expect(issuer.issued.access).toHaveLength(2);

    await browser.post(UNLINK_PATH, {}, first);
    expect(linkIn(await createClient(second, token).callText('notes_whoami'))).toContain(settings.publicUrl);
    expect(await atSecond.listNames()).toStrictEqual([LINK_TOOL]);
  },
);
