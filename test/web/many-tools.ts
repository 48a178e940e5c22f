import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createFolder, fixture } from '../harness/gateway.js';

/** A server whose tools fall evenly into the roles `area0`, `area1` and so on. Every other round only reads. */
export function manyTools(count, roleCount) {
  const tools = Array.from({ length: count }, (_, index) => ({
    name: `area${index % roleCount}_operation${index}`,
    description: `Does operation ${index} of the service, and has a description of the length that real tools have.`,
    inputSchema: { type: 'object', properties: { id: { type: 'string', description: 'x'.repeat(600) } } },
    annotations: { readOnlyHint: Math.floor(index / roleCount) % 2 === 0 },
  }));
  const toolsFile = join(createFolder(), 'tools.json');
  writeFileSync(toolsFile, JSON.stringify(tools));
  const roles = Array.from({ length: roleCount }, (_, index) => [`area${index}`, [`area${index}_*`]]);
  return fixture({ toolsFile, record: 'many' }, { roles: Object.fromEntries(roles) });
}
