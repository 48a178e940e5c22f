import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { publishThrough } from './start-service.js';

const EXAMPLE = join(ROOT, 'examples/notes-service.js');
const PAGE = readFileSync(join(ROOT, 'docs/guides/write-a-service.md'), 'utf8');

test("the page's example is the file", () => {
  expect(/```js\n(.*?)```/s.exec(PAGE)[1]).toBe(readFileSync(EXAMPLE, 'utf8'));
});

test('the example works as its page describes it', async () => {
  const { mcpServers } = JSON.parse(/```json\n(.*?)```/s.exec(PAGE)[1]);
  const gateway = await setupInProcessGateway({ config: { mcpServers, audit: { bodies: true } } });
  const service = await publishThrough(gateway, 'notes', [EXAMPLE]);
  const viewer = createClient(gateway, await gateway.createToken(['notes:viewer']));
  const editor = createClient(gateway, await gateway.createToken(['notes:editor'], 'ada'));
  expect(await viewer.listNames()).toEqual(['notes_list_notes']);

  const save = () => editor.callText('notes_save_note', { text: 'buy milk' });
  const [, askID] = /^approval_required:.*\/asks\/(\w+)/.exec(await save());
  await gateway.run('asks', 'approve', askID);
  expect(await save()).toBe('Saved.');
  expect(await viewer.callText('notes_list_notes')).toBe('sa:ada: buy milk');
  const { stdout: trail } = await gateway.run('audit', '--json');
  expect(trail).toContain('redacted');
  expect(trail).not.toContain('buy milk');

  expect(await service.stop()).toBe(0);
  await expect.poll(() => viewer.callText('notes_list_notes')).toMatch(/^unavailable:/);
});
