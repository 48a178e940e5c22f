// npm runs this after an install in the clone, before `npm pack`, and when it installs from a git URL.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ensureBuilt } from './ensure-built.js';
import { ensurePackages } from './ensure-installed.js';
import { ROOT } from './run-npm.js';

const { env } = process;

// For a global install from git, npm links its temporary clone into place and then deletes the clone.
const isFromGit = Boolean(env._PACOTE_NO_PREPARE_);
const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';
if (isFromGit && isGlobal && env.npm_config_install_links !== 'true') {
  console.error('gatehouse: npm breaks a global install from a git URL unless you add --install-links.');
  process.exit(1);
}

const hasCompiler = existsSync(join(ROOT, 'node_modules/typescript'));
const omittedDev =
  !hasCompiler && existsSync(join(ROOT, 'node_modules')) && ['ci', 'install'].includes(env.npm_command);

// `npm ci --omit=dev` is left as it was asked for.
if (!omittedDev) {
  if (!hasCompiler) ensurePackages();
  // A build leaves earlier chunks for a gateway that is still running, and they would be packed.
  if (['pack', 'publish'].includes(env.npm_command))
    rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
  ensureBuilt();
}
