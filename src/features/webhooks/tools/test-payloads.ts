// The sample body and headers of each provider's test event.
import { randomBytes, randomUUID } from 'node:crypto';
import { match } from 'ts-pattern';
import { createSampleID, type Provider } from './providers.js';
import { buildStripeData } from './stripe-objects.js';

export const DEFAULT_TYPES: Readonly<Record<Provider, string>> = {
  stripe: 'checkout.session.completed',
  github: 'push',
  openai: 'response.completed',
  elevenlabs: 'post_call_transcription',
  vapi: 'tool-calls',
  generic: 'test.event',
};

interface Payload {
  readonly body: object;
  /** The provider sends these whether or not it signs. */
  readonly headers?: Readonly<Record<string, string>>;
}

/** An event as the provider would send it, with fresh ids and invented content. */
export function buildPayload(provider: Provider, type: string, now: number): Payload {
  const seconds = Math.floor(now / 1000);
  return match<Provider, Payload>(provider)
    .with('stripe', () => ({
      body: {
        id: createSampleID('evt'),
        object: 'event',
        api_version: '2025-09-30.clover',
        created: seconds,
        type,
        livemode: false,
        pending_webhooks: 1,
        request: { id: null, idempotency_key: null },
        data: buildStripeData(type, seconds),
      },
    }))
    .with('github', () => ({
      headers: { 'x-github-event': type, 'x-github-delivery': randomUUID() },
      body: buildPush(now),
    }))
    .with('openai', () => ({
      headers: { 'webhook-id': createSampleID('wh'), 'webhook-timestamp': String(seconds) },
      body: {
        id: createSampleID('evt'),
        object: 'event',
        created_at: seconds,
        type,
        data: { id: createSampleID('resp') },
      },
    }))
    .with('elevenlabs', () => ({
      body: { type, event_timestamp: seconds, data: buildConversation(seconds) },
    }))
    .with('vapi', () => ({ body: { message: buildToolCall(type, now) } }))
    .with('generic', () => ({ body: { id: createSampleID('evt'), event: type, created: seconds } }))
    .exhaustive();
}

function buildPush(now: number): object {
  const author = { name: 'Test Author', email: 'author@example.com' };
  const commit = {
    id: randomBytes(20).toString('hex'),
    message: 'Test commit',
    timestamp: new Date(now).toISOString(),
    author,
    committer: author,
    added: [],
    removed: [],
    modified: ['README.md'],
  };
  return {
    ref: 'refs/heads/main',
    before: randomBytes(20).toString('hex'),
    after: commit.id,
    repository: {
      id: 1,
      name: 'demo',
      full_name: 'example/demo',
      private: false,
      default_branch: 'main',
      owner: { id: 1, login: 'example' },
    },
    pusher: author,
    sender: { id: 1, login: 'example', type: 'User' },
    commits: [commit],
    head_commit: commit,
  };
}

function buildConversation(seconds: number): object {
  return {
    agent_id: createSampleID('agent'),
    conversation_id: createSampleID('conv'),
    status: 'done',
    transcript: [
      { role: 'agent', message: 'Hello, how can I help?', time_in_call_secs: 0 },
      { role: 'user', message: 'This is a test call.', time_in_call_secs: 3 },
    ],
    metadata: { start_time_unix_secs: seconds - 6, call_duration_secs: 6 },
    analysis: { call_successful: 'success', transcript_summary: 'The caller made a test call.' },
  };
}

function buildToolCall(type: string, now: number): object {
  const call = { name: 'get_weather', arguments: { city: 'Lisbon' } };
  return {
    type,
    timestamp: now,
    call: { id: randomUUID(), type: 'webCall' },
    toolCallList: [{ id: createSampleID('call'), type: 'function', function: call }],
  };
}
