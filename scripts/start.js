// `npm start`: serves the clone's own gatehouse.json, which starts as a copy of the example.
import { copyFileSync, existsSync } from 'node:fs';

const shell = process.ppid;
await import('./bootstrap.js');

const args = process.argv.slice(2);
const hasOwnSource =
  process.env.GATEHOUSE_CONFIG || args.some((arg) => arg === '--' || arg.startsWith('--config'));
if (!hasOwnSource && !existsSync('gatehouse.json')) {
  copyFileSync('examples/gatehouse.json', 'gatehouse.json');
  console.log('gatehouse: copied examples/gatehouse.json to gatehouse.json. Add your own servers there.');
}

// npm passes SIGTERM to the shell that it started, and some shells end without passing it on.
const watch = setInterval(() => {
  if (process.ppid === shell) return;
  clearInterval(watch);
  process.kill(process.pid, 'SIGTERM');
}, 200).unref();

process.argv.splice(2, 0, 'serve');
await import('../dist/main.js');
