import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { verify } from '@octokit/webhooks-methods';
import OpenAI from 'openai';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { expect, onTestFinished, test } from 'vitest';
import { MAIN, setupGateway } from '../harness/gateway.js';
import { connectAgent, type Received, SECRET, startHandler } from './setup-tools.js';

/** By the handler's path. Each throws unless the signature is right. */
const VERIFIERS: Record<
  string,
  [provider: string, (body: Buffer, headers: Record<string, string>) => unknown]
> = {
  '/stripe': [
    'stripe',
    (body, headers) => Stripe.webhooks.constructEvent(body, headers['stripe-signature'], SECRET),
  ],
  '/github': [
    'github',
    async (body, headers) => {
      if (!(await verify(SECRET, body.toString(), headers['x-hub-signature-256'])))
        throw new Error('bad signature');
    },
  ],
  '/standard': ['openai', (body, headers) => new Webhook(SECRET).verify(body, headers)],
  '/openai': [
    'openai',
    (body, headers) => new OpenAI({ apiKey: 'unused' }).webhooks.unwrap(body.toString(), headers, SECRET),
  ],
};

async function verifyRequest({ url, headers, body }: Received): Promise<[number, string]> {
  await VERIFIERS[url][1](body, headers as Record<string, string>);
  return [200, 'verified'];
}

/** Real processes throughout. The forwarder is started with the very command that the tool gives. */
async function setupLoop() {
  const handler = await startHandler(verifyRequest);
  const gateway = await setupGateway({ config: { mcpServers: {}, webhooks: {} } });
  const agent = await connectAgent(gateway, await gateway.createToken(['webhooks:build']));
  const created = await agent.call('create_webhook_url', { port: handler.port });
  expect(created).toMatchObject({ created: true, forwarder_attached: false });

  const command = /run: gatehouse (forward .*)/.exec(created.next_step)[1].split(' ');
  const env = { ...gateway.env, GATEHOUSE_TOKEN: await gateway.createToken(['webhooks:forward']) };
  const forwarder = spawn(process.execPath, [MAIN, ...command], { cwd: gateway.dir, env, stdio: 'ignore' });
  const closed = once(forwarder, 'close');
  onTestFinished(async () => void (forwarder.kill('SIGKILL') && (await closed)));
  await expect
    .poll(async () => (await agent.call('list_webhook_urls')).channels[0].forwarder_attached)
    .toBe(true);
  return { handler, agent, channel_id: created.channel_id };
}

test("the providers' own verifiers accept test events at the far end of gatehouse forward", async () => {
  const { agent, channel_id } = await setupLoop();
  for (const [path, [provider]] of Object.entries(VERIFIERS)) {
    const send = async (more: object) =>
      (await agent.call('send_test_event', { channel_id, provider, path, signing_secret: SECRET, ...more }))
        .event;
    const sample = await send({});
    expect(sample, path).toMatchObject({ responseStatus: 200, responseBody: 'verified' });
    const body = '{ "object": "event",\r\n"name": "Zoë 😀" }';
    expect(await send({ body }), path).toMatchObject({ responseStatus: 200, requestBody: body });
    expect((await send({ signing_secret: 'whsec_d3Jvbmc=' })).responseStatus, path).toBe(400);

    const changed = { event_id: sample.id, body };
    expect((await agent.call('replay_event', changed)).responseStatus, path).toBe(400);
    const signed = await agent.call('replay_event', { ...changed, provider, signing_secret: SECRET });
    expect(signed.responseStatus, path).toBe(200);
  }
});

test('an agent can debug a failing handler with the tools alone', async () => {
  const { agent, handler, channel_id } = await setupLoop();
  expect(agent.client.getInstructions()).toMatch(
    /create_webhook_url.*send_test_event.*replay_event.*stranger's text/s,
  );
  // The commonest mistake: verifying the parsed body.
  handler.answer = (request) =>
    verifyRequest({ ...request, body: Buffer.from(JSON.stringify(JSON.parse(request.body.toString()))) });

  const args = { channel_id, provider: 'stripe', path: 'stripe', signing_secret: SECRET };
  const { signed, event } = await agent.call('send_test_event', args);
  expect(signed).toBe(true);
  expect(event).toMatchObject({
    status: 'answered 400',
    kind: 'live',
    responseBody: expect.stringMatching(/signature/),
  });

  handler.answer = verifyRequest;
  const replay = await agent.call('replay_event', { event_id: event.id });
  expect(replay).toMatchObject({
    status: 'answered 200',
    kind: 'replay',
    replayOf: event.id,
    requestBody: event.requestBody,
  });
  expect((await agent.call('list_events', { channel_id })).events).toMatchObject([
    { event_id: replay.id, response_status: 200 },
    { event_id: event.id, response_status: 400 },
  ]);
});
