// What particular senders need: their own reply, the URL that they signed, and their handshakes.
import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { setupInProcessGateway } from '../harness/gateway.js';
import { signInOwner } from '../harness/owner.js';
import { sendRaw, setupWebhooks } from './setup.js';
import { runForwarder, setupForwarding } from './setup-forward.js';

const ORIGINAL_URL = 'x-gatehouse-url';
const showReply = ({ status, headers, body }) => [status, headers['content-type'], String(body)];
const readURLs = ({ rawHeaders }) =>
  rawHeaders.filter((_, at) => /^x.gatehouse.url$/i.test(rawHeaders[at - 1]));

/** Twilio signs the whole URL, followed by each of the form's names and values in the order of the names. */
function signLikeTwilio(url: string, body: string): string {
  const form = new URLSearchParams(body);
  form.sort();
  return createHmac('sha1', 'auth-token')
    .update(url + [...form].flat().join(''))
    .digest('base64');
}

test("a URL's fixed reply is sent with the type of its text, and cannot run as a page", async () => {
  const { agent, channel_id, sendHook } = await setupForwarding();
  const xml = 'text/xml; charset=utf-8';
  const plain = 'text/plain; charset=utf-8';

  for (const [reply_status, reply_body, expected] of [
    [200, '<Response/>', [200, xml, '<Response/>']],
    [200, '<!doctype html><script>1</script>', [200, xml, '<!doctype html><script>1</script>']],
    [201, '{"ok":"é"}', [201, 'application/json', '{"ok":"é"}']],
    [200, '[accepted]', [200, plain, '[accepted]']],
    [200, '', [200, plain, '']],
    [204, 'unsent', [204, undefined, '']],
    [202, null, [202, 'application/json', expect.stringContaining('"received":true')]],
  ]) {
    await agent.call('set_response_mode', {
      channel_id,
      reply_mode: 'async',
      reply_status,
      reply_body,
      reply_receipt: reply_body === null,
    });
    const reply = await sendHook();
    expect(showReply(reply)).toEqual(expected);
    expect(reply.headers).toMatchObject({
      'content-security-policy': "sandbox; default-src 'none'",
      'x-content-type-options': 'nosniff',
      'x-gatehouse-event-id': expect.stringMatching(/^[0-9a-f]{16}$/),
    });
  }
});

test('gatehouse forward sets the fixed reply, and can restore the receipt', async () => {
  const { forward, sendHook } = await setupForwarding();

  await forward({ replyStatus: '201', replyBody: 'thanks' });
  expect(showReply(await sendHook())).toEqual([201, 'text/plain; charset=utf-8', 'thanks']);
  await forward({ replyReceipt: true });

  expect(await sendHook()).toMatchObject({ status: 201, json: { received: true } });
});

test.each([
  [{ replyStatus: '302' }, '--reply-status: The reply status must be from 200 to 299'],
  [{ replyBody: 'x'.repeat(4097) }, '--reply-body: A reply has at most 4096 characters'],
  [{ replyBody: 'a\0' }, '--reply-body: A reply has no control characters'],
])('gatehouse forward refuses the reply %#', (flags, problem) => {
  expect(() => runForwarder('http://localhost:1', 'gth_x', 3000, flags)).toThrow(problem);
});

test('the dashboard sets the fixed reply, and shows it as text', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {}, webhooks: {} } });
  const owner = await signInOwner(gateway);
  const page = (await owner.post('/dashboard/webhooks/urls', { port: 3000 })).headers.location;
  const hook = /\/hooks\/[0-9a-f]{32}/.exec((await owner.get(page)).text)[0];
  const replyBody = '</textarea>\r\n<Response/>';

  await owner.post(`${page}/settings`, { replyStatus: 201, replyKind: 'text', replyBody });

  expect(await sendRaw(gateway, hook)).toMatchObject({
    status: 201,
    body: Buffer.from('</textarea>\n<Response/>'),
  });
  expect((await owner.get(`${page}/settings`)).text).toContain('&lt;/textarea&gt;\n&lt;Response/&gt;');
  expect((await owner.post(`${page}/settings`, { replyStatus: 302 })).text).toContain('from 200 to 299');
  await owner.post(`${page}/settings`, { replyKind: 'receipt', replyBody });
  expect((await sendRaw(gateway, hook)).json.received).toBe(true);
  const unchosen = await owner.post(`${page}/settings`, { replyKind: 'receipt', replyBody: 'typed' });
  expect([unchosen.status, unchosen.text]).toEqual([400, expect.stringMatching(/Choose .*>typed</s)]);
});

test.each(['forward', 'proxy'])("a handler can check Twilio's signature behind %s", async (kind) => {
  const setup = await setupForwarding();
  const { handler, webhook_url, post, agent } = setup;
  await setup[kind](kind === 'proxy' ? { port: handler.port, path: '/in' } : { path: '/in' });
  const body = 'To=%2B15550100&Body=caf%C3%A9+ok';
  const forged = [ORIGINAL_URL, 'X_Gatehouse_Url'].map((name) => [name, 'https://elsewhere.example/']);
  const signatures = [];

  for (const rest of ['', '?b=2&a=%7e', '/sms/?x=a+b']) {
    signatures.push(signLikeTwilio(webhook_url + rest, body));
    const event_id = await post(rest, { body, headers: forged });
    if (rest === '') await agent.call('replay_event', { event_id });
  }

  await expect.poll(() => handler.received).toHaveLength(4);
  const checked = handler.received.map((seen) => signLikeTwilio(readURLs(seen).join(), String(seen.body)));
  expect(checked).toEqual([signatures[0], ...signatures]);
});

test('a test event has its URL too', async () => {
  const { handler, agent, forward, channel_id, webhook_url } = await setupForwarding();
  await forward();

  await agent.call('send_test_event', { channel_id, provider: 'generic', path: '/a?b' });

  expect(handler.received.map(readURLs)).toEqual([[`${webhook_url}/a?b`]]);
});

test.each([
  [{ publicUrl: 'https://mcp.example.com', allowedHosts: ['inner'] }, 'inner', 'https://mcp.example.com'],
  [{ allowedHosts: ['tunnel.example'] }, 'tunnel.example', 'https://tunnel.example'],
])('behind a proxy, the original URL has the origin that senders use (%j)', async (config, host, origin) => {
  const start = (setup) => setupInProcessGateway({ config: { ...setup.config, ...config } });
  const { post, inbox, url, hookPath } = await setupWebhooks({ start });

  const { json } = await post('/a', { host, headers: [['X-Forwarded-Proto', 'https']] });

  const { request } = await inbox.readEvent(url.userID, json.eventId);
  expect(request.headers).toContainEqual(['X-Gatehouse-Url', `${origin}${hookPath}/a`]);
});

test('a handler that repeats the original URL does not put it on a page or in a log', async () => {
  const { gateway, handler, forward, post, expectStatus, getEvent, webhook_url } = await setupForwarding();
  const { lines } = await forward();
  handler.answer = (response) => {
    const [url] = readURLs(handler.received[0]);
    response.setHeader('x-debug', url.replaceAll('/', '\\/'));
    response.end(`bad signature for ${encodeURIComponent(url)}`);
  };
  const id = await post('/sms');
  await expectStatus(id, 'answered 200');

  const { text } = await (await signInOwner(gateway)).get(`/dashboard/webhooks/events/${id}`);
  const audit = (await gateway.run('audit', '--json')).stdout;

  expect(text).toContain('bad signature for');
  for (const shown of [text, JSON.stringify(await getEvent(id)), audit, gateway.stderr, lines[1]])
    expect(shown).not.toContain(webhook_url.slice(-32));
});

test("a sync URL passes on a handshake's request and its reply's headers, and no CORS grant", async () => {
  const { handler, forward, sendHook } = await setupForwarding({ url: { reply_mode: 'sync' } });
  const kept = {
    allow: 'POST',
    'webhook-allowed-origin': 'events.example',
    'webhook-allowed-rate': '120',
    'validation-token': 'abc',
    'smartsheet-hook-response': 'abc',
    'x-hook-secret': 'abc',
  };
  const dropped = { 'access-control-allow-origin': '*', 'www-authenticate': 'Basic', refresh: '0' };
  handler.answer = (response) => response.writeHead(200, { ...kept, ...dropped }).end();
  await forward();

  const reply = await sendHook('', {
    method: 'OPTIONS',
    headers: [['WebHook-Request-Origin', 'events.example']],
  });

  expect(handler.received).toMatchObject([
    { method: 'OPTIONS', rawHeaders: expect.arrayContaining(['events.example']) },
  ]);
  expect(reply).toMatchObject({ status: 200, headers: kept });
  expect(Object.keys(dropped).filter((name) => name in reply.headers)).toEqual([]);
});
