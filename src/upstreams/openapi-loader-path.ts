// The location of the OpenAPI loader. It is here because the build resolves such a path only at this folder depth.
import { fileURLToPath } from 'node:url';

/** The built program that reads an OpenAPI document. The path holds from here and from dist/chunks/. */
export const OPENAPI_LOADER_PATH = fileURLToPath(new URL('../../dist/openapi-loader.js', import.meta.url));
