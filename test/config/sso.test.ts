import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { check } from '../../src/cli/commands/check.js';
import { SSO_KEYS } from '../../src/config/sso.js';
import { createOutput } from '../../src/platform/output.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { setupFolder } from './setup-folder.js';

const SSO = {
  issuer: 'https://id.example.com/',
  clientId: 'gatehouse',
  clientSecret: '${SSO_SECRET}',
  allow: { domains: ['Example.com'] },
};
const env = { SSO_SECRET: 'hunter2' };

const folderWith = (changes = {}, rest: object = { publicUrl: 'https://mcp.example.com' }) =>
  setupFolder({ 'gatehouse.json': { ...rest, sso: { ...SSO, ...changes } } });

function runCheck(config) {
  let printed = '';
  const sink = { write: (text) => (printed += text) };
  const output = createOutput({ stdout: sink, stderr: sink });
  const code = check(config, {}, output);
  output.flush();
  return { code, printed };
}

test('the sso section is read with its variables and defaults filled in', () => {
  const { sso } = folderWith({ scopes: ['email roles'], adminGroups: ['${ADMINS:-}', 42] }).load({ env });
  expect(sso).toStrictEqual({
    issuer: 'https://id.example.com/',
    clientId: 'gatehouse',
    clientSecret: 'hunter2',
    name: 'id.example.com',
    scopes: ['openid', 'email', 'roles'],
    groupsClaim: 'groups',
    allow: { emails: [], domains: ['example.com'], groups: [] },
    level: 'member',
    adminGroups: ['42'],
    signInDays: 7,
  });
});

test('the schema has every key of the sso section', () => {
  const schema = JSON.parse(readFileSync(new URL('../../gatehouse.schema.json', import.meta.url), 'utf8'));
  expect(Object.keys(schema.properties.sso.properties)).toStrictEqual(SSO_KEYS);
});

test.each([
  [{ allow: undefined }, 'sso.allow: lets nobody in'],
  [{ allow: { emails: [], domains: ['${DOMAIN:-}'] } }, 'sso.allow: lets nobody in'],
  [{ allow: { domains: ['*.example.com'] } }, 'sso.allow.domains[0]: must be one exact domain'],
  [{ allow: { domains: ['@example.com'] } }, 'sso.allow.domains[0]: must be one exact domain'],
  [{ allow: ['ada@example.com'] }, 'sso.allow: must be an object, such as { "emails"'],
  [{ allow: { domains: 'example.com' } }, 'sso.allow.domains: must be a list'],
  [{ allow: { emails: ['*@example.com'] } }, 'sso.allow.emails[0]: must be one address'],
  [{ allow: { groups: ['*'] } }, 'there are no wildcards'],
  [{ allow: { domain: ['example.com'] } }, 'sso.allow.domain: unknown key; did you mean "domains"?'],
  [{ admin_groups: [] }, 'did you mean "adminGroups"?'],
  [{ deny: [] }, 'sso.deny: unknown key; there are issuer'],
  [{ signInDays: 0 }, 'sso.signInDays: must be a whole number from 1 to 365'],
  [{ level: 'owner' }, 'sso.level: must be "admin" or'],
  [{ clientSecret: '' }, 'sso.clientSecret: is missing'],
  [{ issuer: 'http://id.example.com' }, 'sso.issuer: must start with https://'],
  [{ issuer: 'id.example.com' }, "sso.issuer: must be the provider's URL"],
  [{ issuer: 'https://a:b@id.example.com' }, "sso.issuer: must be the provider's URL"],
  [{ issuer: 'https://id.example.com/.well-known/openid-configuration' }, 'drop that part'],
])('%j is refused', (changes, words) => {
  expect(folderWith(changes).refusal({ env })).toContain(words);
});

test('check shows the redirect URI to register without showing the secret', () => {
  const { code, printed } = runCheck(folderWith().load({ env }));
  expect(code).toBe(0);
  expect(printed).toContain('clientSecret: ***');
  expect(printed).toContain('redirectUri: https://mcp.example.com/oauth2/callback/sso');
  expect(printed).not.toMatch(/hunter2|publicUrl/);
  expect(runCheck(folderWith({}, {}).load({ env })).printed).toContain('set "publicUrl"');
});

test('an unset variable turns single sign-on off, which only check fails on', () => {
  const config = folderWith().load();
  expect(config.sso).toBeUndefined();
  const { code, printed } = runCheck(config);
  expect(code).toBe(2);
  expect(printed.match(/SSO_SECRET is not set.*single sign-on is off/g)).toHaveLength(1);
});

test('a save that changes who gets in says that it waits for a restart', async () => {
  const sso = { ...SSO, issuer: 'http://127.0.0.1:9' };
  const gateway = await setupInProcessGateway({ config: { sso }, env });
  gateway.writeConfig({ sso: { ...sso, allow: { emails: ['ada@example.com'] } } });
  await expect
    .poll(() => gateway.stdout)
    .toContain('change to sso. Until then, who may sign in is unchanged');
});
