import { expect, test } from 'vitest';
import { isPublicAddress, requireAllowedAddresses } from '../../src/platform/address-guard.js';

// Nothing here opens a socket or looks a name up: the guard only judges, and is given its answers.
const NOBODY = { origins: [], loopback: false };
const PUBLIC = '93.184.215.14';

function judge(url, { trust = NOBODY as object, answers = [PUBLIC] } = {}) {
  return requireAllowedAddresses(new URL(url), trust, async () => answers);
}

test.for([PUBLIC, '172.32.0.1', '2606:4700::1', '64:ff9b::5db8:d70e'])('%s is public', (address) => {
  expect(isPublicAddress(address)).toBe(true);
});

test.for([
  ...['0.0.0.0', '10.1.2.3', '100.64.0.1', '127.8.8.8', '169.254.1.1', '172.16.0.1', '192.168.1.1'],
  ...['192.0.0.8', '198.18.0.1', '224.0.0.1', '240.0.0.1', '255.255.255.255'],
  ...['::', '::1', 'fe80::1', 'fe80::1%eth0', 'fd00::1', 'fec0::1', 'ff02::1', '2001:db8::1'],
  ...['::ffff:10.0.0.1', '::a00:1', '64:ff9b::a00:1', '64:ff9b:1::1', '2002:a00:1::1', '2001::1', 'name'],
])('%s is not public', (address) => {
  expect(isPublicAddress(address)).toBe(false);
});

test('an https URL on a public address is allowed, at the addresses that were judged', async () => {
  expect(await judge('https://app.example/client.json')).toStrictEqual([PUBLIC]);
});

test('one private address among public ones refuses the name', async () => {
  await expect(judge('https://app.example', { answers: [PUBLIC, '10.0.0.1'] })).rejects.toThrow(
    'https://app.example is not on a public address',
  );
});

test.for(['https://2130706433', 'https://0x7f.1', 'https://127.1', 'https://[::ffff:7f00:1]'])(
  'the spelling %s does not hide a private address',
  async (url) => {
    await expect(judge(url)).rejects.toThrow('is not on a public address');
  },
);

test('plain http, other schemes and a user name are refused', async () => {
  await expect(judge('http://app.example')).rejects.toThrow('is not https');
  await expect(judge('file:///notes.txt')).rejects.toThrow('cannot be used');
  await expect(judge('https://me:pw@app.example')).rejects.toThrow('user name or password');
});

test('a trusted origin may be private, which says nothing of its other ports', async () => {
  const options = { trust: { origins: ['http://wiki.example:81'], loopback: false }, answers: ['10.0.0.1'] };
  expect(await judge('http://wiki.example:81/a', options)).toStrictEqual(['10.0.0.1']);
  await expect(judge('https://wiki.example:82/a', options)).rejects.toThrow('is not on a public address');
});

test('trusting loopback opens no other private address', async () => {
  const options = { trust: { origins: [], loopback: true }, answers: ['127.0.0.1'] };
  expect(await judge('http://localhost:9000', options)).toStrictEqual(['127.0.0.1']);
  await expect(judge('https://10.0.0.1', options)).rejects.toThrow('is not on a public address');
  await expect(judge('https://rebound.example', options)).rejects.toThrow('is not on a public address');
});
