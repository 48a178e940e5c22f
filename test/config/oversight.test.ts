import { expect, test } from 'vitest';
import { check } from '../../src/cli/commands/check.js';
import { setupFolder } from './setup-folder.js';

test('the oversight settings reach check with the notify URL masked', () => {
  const mcpServers = { notes: { command: 'node', ask: ['@writes', '\\@x'], pin: 'hold' } };
  const file = { mcpServers, audit: { bodies: true }, notify: 'https://ntfy.example.com/${TOPIC}' };
  const config = setupFolder({ 'gatehouse.json': file }).load({ env: { TOPIC: 'abc' } });
  const lines = [];

  check(config, {}, { say: (line) => lines.push(line), warn: (line) => lines.push(line) });

  expect(config).toMatchObject({
    audit: { bodies: true },
    notify: 'https://ntfy.example.com/abc',
    warnings: [],
  });
  expect(lines).toEqual(
    expect.arrayContaining(['  ask: ["@writes","\\\\@x"]', '  pin: hold', 'notify: ***']),
  );
  expect(lines.join()).not.toContain('ntfy');
});

test.each([
  [{ notify: 'ntfy.example.com/topic' }, 'notify: must be a URL'],
  [{ notify: ['https://ntfy.example.com/topic'] }, 'notify: must be text'],
  [{ audit: true }, 'audit: must be an object'],
  [{ audit: { bodies: 'yes' } }, 'audit.bodies: must be true or false'],
  [{ pin: 'hold' }, 'pin: restricts nothing here'],
])('it refuses %j', (file, message) => {
  expect(setupFolder({ 'gatehouse.json': file }).refusal()).toContain(message);
});
