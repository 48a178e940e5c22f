import { expect, test } from 'vitest';
import { setupInProcessGateway } from '../harness/gateway.js';
import { statusOf } from '../harness/mcp.js';
import { execute, select } from '../harness/store.js';

test('a token whose command saw no gateway is bound by the running one that it is first sent to', async () => {
  const gateway = await setupInProcessGateway({ config: {} });
  const [unbound, foreign] = [await gateway.createToken(['*'], 'a'), await gateway.createToken(['*'], 'b')];
  execute(gateway, `update "grants" set "commandLine" = case "name" when 'b' then 'another' end`);

  expect([await statusOf(gateway, unbound), await statusOf(gateway, foreign)]).toEqual([200, 401]);
  expect(select(gateway, 'select "commandLine" from "grants" order by "name"')).toEqual([
    { commandLine: '' },
    { commandLine: 'another' },
  ]);
});
