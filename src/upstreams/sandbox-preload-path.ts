// The location of the sandbox's preload script. It is here because the build resolves such a path only at this depth.
import { fileURLToPath } from 'node:url';

export const SANDBOX_PRELOAD_PATH = fileURLToPath(new URL('../../dist/sandbox/preload.cjs', import.meta.url));
