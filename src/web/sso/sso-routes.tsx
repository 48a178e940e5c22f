import type { Hono } from 'hono';
import type { AppEnv, PageContext } from '../page-context.js';

export function addSSORoutes(_app: Hono<AppEnv>, _context: PageContext): void {}
