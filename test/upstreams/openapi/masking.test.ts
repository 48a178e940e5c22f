import { expect, test } from 'vitest';
import { setupClockedGateway } from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';
import { buildDocument, get, startService, writeSpec } from './load-setup.js';

const TENANT = '550e8400-e29b-41d4-a716-446655440000';
const RANDOM = 'q7Lm2Xv9Rt4Kp8Zs1Wd6';
const ENV = {
  STAGE: 'production',
  PART: 'warehouse',
  GH: 'plain-words-here',
  PATH_TOKEN: 'somewhere-in-the-path',
};

/** A server whose tool `echo` answers with its argument `text` as a JSON member, and fails if that starts with "wrong". */
async function setup(entry, path = '') {
  const echo = (request, response) => {
    const text = new URL(request.url, origin).searchParams.get('text');
    const status = text.startsWith('wrong') ? 403 : 200;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ text }));
  };
  const tag = (_, response) => response.writeHead(200, { etag: RANDOM }).end('plain');
  const base = path.replace(/\$\{(\w+)\}/g, (_, name) => ENV[name]);
  const { origin } = await startService({ [`${base}/echo`]: echo, [`${base}/tag`]: tag });
  const parameters = [{ in: 'query', name: 'text', schema: { type: 'string' } }];
  const securitySchemes = {
    pin: { type: 'apiKey', in: 'header', name: 'X-Pin' },
    login: { type: 'http', scheme: 'basic' },
  };
  const paths = { '/echo': get('echo', { parameters }), '/tag': get('tag') };
  const spec = writeSpec(buildDocument(paths, { components: { securitySchemes } }));
  const gateway = await setupClockedGateway({
    env: ENV,
    config: { audit: { bodies: true }, mcpServers: { api: { spec, baseUrl: origin + path, ...entry } } },
  });
  const client = createClient(gateway, await gateway.createToken(), { era: 'modern' });
  return { gateway, client, echo: async (text) => (await client.call('api_echo', { text })).result };
}

test('a setting that is no credential is never masked', async () => {
  const headers = {
    'X-Org': 'acme-corp',
    'X-Tenant-Id': TENANT,
    'X-Flavor': 'strawberry',
    'X-Auth-Email': 'ada@example.com',
    'X-Project-Key': 'SHOP',
    'Api-Version': '2022-11-28',
  };
  const credentials = { login: { username: 'ada-lovelace', password: 'hunter2' } };
  const { gateway, echo } = await setup({ headers, credentials }, '/${STAGE}/${PART}');
  const text = [...Object.values(headers), 'ada-lovelace', ENV.STAGE, ENV.PART].join('/');

  const { content, structuredContent, _meta } = await echo(text);

  expect(content).toEqual([{ type: 'text', text: JSON.stringify({ text }) }]);
  expect([structuredContent, _meta?.['gatehouse/masked']]).toEqual([{ text }, undefined]);
  const trail = (await gateway.run('audit', '--json')).stdout;
  expect([trail.includes(text), /\*\*\*|\[secret:/.test(trail)]).toEqual([true, false]);
});

test('an answer says when a credential in it was masked, wherever that was configured', async () => {
  const headers = {
    Authorization: 'token ${GH}',
    'X-Api-Key': 'open sesame, please',
    'X-Pin': 'known-by-its-scheme',
    'X-Door': RANDOM,
    Cookie: 'lang=en-US; session=a-trail-of-crumbs',
  };
  const credentials = { login: { username: 'u8Hq3Zr7Yt2Mn6Bv', password: 'X' } };
  const { client, echo } = await setup({ headers, credentials }, '/${PATH_TOKEN}');
  const secrets = {
    authorization: ENV.GH,
    PATH_TOKEN: ENV.PATH_TOKEN,
    'x-api-key': 'open sesame, please',
    key: 'known-by-its-scheme',
    'x-door': RANDOM,
    session: 'a-trail-of-crumbs',
    login: credentials.login.username,
  };

  for (const [name, secret] of Object.entries(secrets)) {
    const text = `en-US [secret:${name}]`;
    const { content, structuredContent, _meta } = await echo(`en-US ${secret}`);
    expect([structuredContent, _meta?.['gatehouse/masked']], secret).toEqual([{ text }, true]);
    expect(content.map(({ text }) => text)).toEqual([
      JSON.stringify({ text }),
      expect.stringContaining('The gateway altered this answer'),
    ]);
  }
  const { content } = (await client.call('api_tag', {})).result;
  expect(content[1].text).toMatch(/etag: \[secret:x-door\]\nThe gateway altered this answer/);
  expect((await echo('[secret:key] as the API wrote it')).content).toHaveLength(1);
});

test('a short password is masked in a failure, and leaves data as it is', async () => {
  const { echo } = await setup({ credentials: { login: { username: 'ada', password: 'postgres' } } });

  expect((await echo('we run postgres')).structuredContent).toEqual({ text: 'we run postgres' });
  expect((await echo('wrong password postgres')).content[0].text).toContain('wrong password [secret:login]');
});
