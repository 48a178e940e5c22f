// This module reads posted forms, and refuses those that are too large or come from another origin.
import type { Context } from 'hono';
import type { AppEnv, PageContext } from './context.js';
import { Problem } from './problem.js';

export async function readForm(c: Context<AppEnv>, context: PageContext): Promise<URLSearchParams> {
  // The session's check and the route both read it, and a body arrives once.
  const reading = c.get('formBody') ?? context.readForm(c.env.incoming);
  c.set('formBody', reading);
  const body = await reading;
  if (body !== undefined) return new URLSearchParams(body);
  const advice = `A form holds at most ${context.services.config.limits.formBytes} bytes (limits.formBytes). Go back and tick fewer boxes.`;
  throw new Problem(413, 'That form is too large', advice);
}

/** Reads a form only if one of our own pages sent it. The port counts, because other local servers share our host. */
export function readSameOriginForm(c: Context<AppEnv>, context: PageContext): Promise<URLSearchParams> {
  const { site } = context.services;
  const origin = c.req.header('origin');
  if (origin === site.origin || origin === site.originFor(c.req.header('host'))) return readForm(c, context);
  throw new Problem(
    403,
    'That form came from somewhere else',
    `Nothing was changed. Use the page at ${site.origin}. A script must send that address as its Origin header.`,
  );
}
